"""A command does its work, and ends with its own status, whether or not anyone reads its output."""

import io
import os
import sys
from pathlib import Path
from typing import Any


class _Outlet(io.FileIO):
    lost = False

    def write(self, data: Any) -> int:
        if not self.lost:
            try:
                return super().write(data)
            except (BrokenPipeError, ConnectionResetError):
                self.lost = True
            except OSError:
                self.lost = True  # Or Python would try again at exit, and end with status 120.
                if self.fileno() == 1:  # Someone wanted this result, and the disk is full.
                    raise
        return len(data)


def outlast_readers() -> None:
    """From now on, drop what is written to a stdout or stderr that has been closed."""
    for number, name in ((1, "stdout"), (2, "stderr")):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, Path(os.devnull).open("w", errors="replace"))  # noqa: SIM115
        elif stream is getattr(sys, f"__{name}__"):
            buffer = io.BufferedWriter(_Outlet(number, "w", closefd=False))
            text = io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
            setattr(sys, name, text)


def stdout_is_lost() -> bool:
    raw = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return isinstance(raw, _Outlet) and raw.lost
