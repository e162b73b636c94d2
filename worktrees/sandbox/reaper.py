"""This script runs a command outside bubblewrap, and leaves none of its descendants behind.

It starts before every such command, so it imports as little as it can.
"""

import _thread
import os
import resource
import sys
import time

_SIGKILL, _SIGPIPE, _SIGTERM, _SIGXFSZ = 9, 13, 15, 25
_PR_SET_CHILD_SUBREAPER = 36


def main(argv: list[str]) -> int:
    lifeline = int(os.environ.pop("MERGEWRIGHT_LIFELINE"))
    os.set_inheritable(lifeline, False)
    if limits := os.environ.pop("MERGEWRIGHT_ULIMITS", ""):
        largest, hard = int(limits.split()[0]) * 1024, resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        if hard == resource.RLIM_INFINITY or largest < hard:
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))
    if sys.platform == "linux":
        import ctypes

        # Orphans, even those in a session of their own, now become our children.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        command = os.posix_spawnp(
            argv[0], argv, os.environ, setpgroup=0, setsigdef=(_SIGPIPE, _SIGXFSZ)
        )
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}")
        return 127
    _thread.start_new_thread(_stop_when_cut, (lifeline, command))
    while (ended := os.wait())[0] != command:
        pass
    _signal(-command, _SIGKILL)
    _end_orphans()
    code = os.waitstatus_to_exitcode(ended[1])
    return 128 - code if code < 0 else code


def _stop_when_cut(lifeline: int, command: int) -> None:
    os.read(lifeline, 1)
    _signal(-command, _SIGTERM)  # A container's client needs this to stop the container.
    time.sleep(0.3)
    _signal(command, _SIGKILL)


def _end_orphans() -> None:
    while sys.platform == "linux":
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        for name in os.listdir("/proc"):  # noqa: PTH208
            if name.isdigit() and _parent(name) == os.getpid():
                _signal(int(name), _SIGKILL)
        time.sleep(0.002)


def _parent(pid: str) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def _signal(target: int, number: int) -> None:
    try:
        os.kill(target, number)
    except OSError:
        return


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
