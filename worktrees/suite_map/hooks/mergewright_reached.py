"""These two tables are what the counters look up. They note who reached each place."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mergewright_loading as loading  # type: ignore[import-not-found]

_ENTRIES = 50
"""Of one keeper in one test. After that, only a function's first call is looked into."""
_getframe = sys._getframe


class Reached(dict):  # type: ignore[type-arg]
    """Looking a place up counts it. It stays here for as long as that could show nothing new."""

    def __init__(self) -> None:
        self.in_child = "MERGEWRIGHT_TESTING" in os.environ
        self.owners: list[str] = []
        """The test, and the fixtures that it is setting up. An empty one serves every file."""
        self.fresh: list[str] = []
        self.hits: set[str] = set()
        self.lasting: set[str] = set()
        self.keepers: dict[str, dict[tuple[str, int], tuple[str, tuple[int, ...]]]] = {}
        """By file, name and line, since a code object is slow to hash."""
        self.done: list[str] = []
        self.spans: dict[str, list[int]] = {}
        self.bytecode_left = 16_000_000 // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))

    def __missing__(self, place: str) -> bool:
        self[place] = True
        if cause := self._cause():
            self.settle(place, cause)
        else:
            self.fresh.append(place)
            self.hits.add(place)
        return True

    def _cause(self) -> str:
        """Why this call may matter to tests that do not make it."""
        if self.in_child:
            return "subprocess"
        if not self.owners:
            return "import"
        frame: Any = _getframe()
        while frame := frame.f_back:
            keeper = self.keepers.get(frame.f_code.co_filename)
            found = keeper and keeper.get((frame.f_code.co_name, frame.f_code.co_firstlineno))
            if found and frame.f_lineno not in found[1]:
                return found[0]
        return "" if all(self.owners) else "fixture"

    def settle(self, place: str, cause: str) -> None:
        if place not in self.lasting:
            self.lasting.add(place)
            loading.send(lasting={place: cause})

    def look_again(self) -> None:
        fresh, self.fresh = self.fresh, []
        for place in fresh:
            self.pop(place, None)

    def enter(self, owner: str) -> None:
        self._close()
        self.owners.append(owner)

    def leave(self) -> None:
        self._close()
        self.owners.pop()

    def _close(self) -> None:
        hits, self.hits = self.hits, set()
        self.look_again()
        KEEPERS.reset()
        if not self.owners:
            return
        number = len(self.done)
        self.done.append(self.owners[-1])
        for place in list(hits):
            spans = self.spans.setdefault(place, [])
            if spans and spans[-1] == number:
                spans[-1] += 1
            else:
                spans += (number, number + 1)

    @contextmanager
    def during(self, owner: str) -> Iterator[None]:
        self.enter(owner)
        try:
            yield
        finally:
            self.leave()

    def send(self) -> None:
        if self.done and not self.in_child:
            loading.send(owners=self.done, spans=self.spans)
            self.done, self.spans = [], {}

    def after_fork(self) -> None:
        self.in_child = True
        self.look_again()


class Keepers(dict):  # type: ignore[type-arg]
    """Looking one up says that it was entered. A module's own code is a keeper too."""

    def __init__(self) -> None:
        self.entries: dict[Any, int] = {}

    def __missing__(self, key: tuple[str, bool, tuple[int, ...]]) -> bool:
        place, in_closure, passing_on = key
        self.entries[key] = count = self.entries.get(key, 0) + 1
        if count >= _ENTRIES:
            self[key] = True
        if in_closure and place not in REACHED.lasting:
            return True  # The closure is this test's own.
        frame, cause = _getframe(1), "import" if place.endswith("::") else "cache"
        REACHED.settle(place, cause)
        if cause == "cache" or frame.f_globals.get("__name__") != "__main__":
            code = frame.f_code
            known = REACHED.keepers.setdefault(code.co_filename, {})
            known[code.co_name, code.co_firstlineno] = cause, passing_on
            REACHED.look_again()
        return True

    def reset(self) -> None:
        self.clear()
        self.entries.clear()


REACHED, KEEPERS = Reached(), Keepers()
