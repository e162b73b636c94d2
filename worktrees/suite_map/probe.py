"""`Mapper` is the probe that maps a suite while it runs.

A place is a function (`path::Class.name`), a module's own code (`path::`), or a file (`path`).
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, Field

from worktrees.coverage.probe import Probe, hook
from worktrees.pool.worktree import Worktree

PROCESS = ""
"""The place that a test reaches by starting a process."""
Cause = Literal["import", "fixture", "cache", "subprocess"]
_BytecodePath = Annotated[str, Field(pattern=r"(^|/)__pycache__/[^/]+\.pyc$")]
Bytecode = dict[_BytecodePath, Base64Bytes]


class MapRecord(BaseModel, extra="forbid"):
    """One line of what the hook writes."""

    lasting: dict[str, Cause] = {}
    bytecode: Bytecode = {}
    owners: list[str] = []
    """The ids of the tests, in order. A file stands for the fixtures that its tests share."""
    spans: dict[str, list[int]] = {}
    """For each place, where the runs of owners that reach it start and stop."""

    def reaching(self, place: str) -> Iterator[str]:
        ends = self.spans.get(place, [])
        for start, stop in zip(ends[::2], ends[1::2], strict=False):
            yield from self.owners[start:stop]


class SuiteMap(BaseModel):
    lasting: dict[str, Cause] = {}
    """The places whose effect may reach tests that do not run them."""
    sessions: list[MapRecord] = []
    bytecode: Bytecode = {}
    """Of the project's modules, by path. Compiling them would be most of a short run."""

    @property
    def owners(self) -> set[str]:
        return {owner for session in self.sessions for owner in session.owners}

    def reaching(self, place: str) -> set[str]:
        return {owner for session in self.sessions for owner in session.reaching(place)}

    def has_loaded(self, path: str) -> bool:
        return f"{path}::" in self.lasting

    def one_user_of(self, path: str) -> str | None:
        """A test that calls some function of this file."""
        owners = (
            owner
            for session in self.sessions
            for place in session.spans
            if place.startswith(f"{path}::")
            for owner in session.reaching(place)
        )
        return next((owner for owner in owners if "::" in owner), None)


def hooks() -> dict[str, bytes]:
    return {
        "start.py": hook("mergewright_map.py", __file__),
        "mergewright_counting.py": hook("mergewright_counting.py", __file__),
        "mergewright_reached.py": hook("mergewright_reached.py", __file__),
        "mergewright_loading.py": hook("mergewright_loading.py"),
    }


class Mapper(Probe):
    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        self.map = SuiteMap()

    def files(self) -> Mapping[str, bytes]:
        return hooks() | {"files.json": json.dumps(self._paths).encode()}

    def read(self, worktree: Worktree, texts: Sequence[str]) -> None:
        records = [MapRecord.model_validate_json(row) for t in texts for row in t.splitlines()]
        found = (item for each in records for item in each.lasting.items())
        # A child imports what its parent did, and the parent's cause says more.
        lasting = dict(sorted(found, key=lambda item: item[1] != "subprocess"))
        self.map = SuiteMap(lasting=lasting, sessions=[each for each in records if each.owners])
        self.map.bytecode = {path: code for r in records for path, code in r.bytecode.items()}
