"""This process knows some secrets by their value: the operator's, and those that it grants.

They are kept for the whole process, because its terminal and its log belong to no single run.
"""

import re
import threading
import time
from collections.abc import Iterable

from orchestrator.secrets import granted

MARK = "[redacted]"
SHORTEST = 8
REREAD_SECONDS = 5

_RUN = re.compile(rf"[A-Za-z0-9]{{{SHORTEST},}}")
_SWITCH = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")


class Known:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.forget()

    def forget(self) -> None:
        self._values: list[str] = []
        self._pieces: frozenset[str] = frozenset()
        self._unread: set[tuple[str, tuple[str, ...]]] = set()
        self._read_at: dict[tuple[str, tuple[str, ...]], float] = {}

    def add(self, values: Iterable[str]) -> None:
        lines = {line.strip() for each in values for line in each.splitlines()}
        lines |= {password for line in lines for password in _URL_PASSWORD.findall(line)}
        lines = {line for line in lines if len(line) >= SHORTEST and not line.startswith("-----")}
        runs = (run for line in lines for run in _RUN.findall(line))
        random = [run for run in runs if len(_SWITCH.findall(run)) >= 3]
        with self._lock:
            self._values = sorted(lines.union(self._values), key=len, reverse=True)
            self._pieces = self._pieces.union(*map(_pieces, random))

    def add_files(self, checkout: str, globs: tuple[str, ...]) -> None:
        """The ignored files of a checkout. They are read when text is next about to leave."""
        if globs:
            with self._lock:
                self._unread.add((checkout, globs))

    def hide(self, text: str) -> str:
        """A random secret is also known by a piece, since test runners shorten long values."""
        self._read_files()
        for secret in self._values:
            text = text.replace(secret, MARK)
        if not self._pieces:
            return text
        return _RUN.sub(lambda run: MARK if self._pieces & _pieces(run[0]) else run[0], text)

    def _read_files(self) -> None:
        with self._lock:
            for files in list(self._unread):
                last = self._read_at.get(files)
                if last is None or time.monotonic() - last > REREAD_SECONDS:
                    self.add(granted.in_files(*files))
                    self._read_at[files] = time.monotonic()
                    self._unread.remove(files)


def _pieces(run: str) -> set[str]:
    return {run[at : at + SHORTEST] for at in range(len(run) - SHORTEST + 1)}


known = Known()
