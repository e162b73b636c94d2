"""This script is a git filter process that answers from a folder of ready results.

It speaks the long-running filter protocol of gitattributes(5).
"""

import hashlib
import sys
from collections.abc import Iterable
from pathlib import Path

_LARGEST_PACKET = 65_516


def key(command: bytes, path: bytes, content: bytes) -> str:
    """The name of the file that holds the answer."""
    return hashlib.sha256(b"\0".join([command, path, content])).hexdigest()


def _receive() -> list[bytes]:
    """The packets up to the next flush, or none once git has hung up."""
    packets = []
    while size := int(sys.stdin.buffer.read(4) or b"0", 16):
        packets.append(sys.stdin.buffer.read(size - 4))
    return packets


def _send(packets: Iterable[bytes]) -> None:
    for packet in packets:
        sys.stdout.buffer.write(b"%04x%b" % (len(packet) + 4, packet))
    sys.stdout.buffer.write(b"0000")
    sys.stdout.buffer.flush()


def _serve(folder: Path) -> None:
    _receive()
    _send([b"git-filter-server\n", b"version=2\n"])
    _receive()
    _send([b"capability=clean\n", b"capability=smudge\n"])
    while request := _receive():
        fields = dict(line.removesuffix(b"\n").split(b"=", 1) for line in request)
        content = b"".join(_receive())
        if (answer := folder / key(fields[b"command"], fields[b"pathname"], content)).exists():
            content = answer.read_bytes()
        _send([b"status=success\n"])
        _send(content[at : at + _LARGEST_PACKET] for at in range(0, len(content), _LARGEST_PACKET))
        _send([])


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
