"""`Tracer` is the probe that measures the changed files' coverage during a check."""

import json
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from pydantic import BaseModel, Field

from worktrees.coverage.javascript import instrument
from worktrees.coverage.points import ChangedFile, Point, Reached
from worktrees.coverage.probe import Probe, hook
from worktrees.coverage.reports import left_in, read_reports
from worktrees.pool.worktree import Worktree

_GO_START = "command -v go >/dev/null && PATH=$MERGEWRIGHT_PROBE/bin:$PATH\nexport {}\n"


class TraceRecord(BaseModel, extra="forbid"):
    """One line of what the hooks write."""

    watched: list[tuple[str, int, str]] = []
    hits: list[tuple[str, int, str]] = []
    test: str = ""
    seconds: float = Field(0, ge=0, allow_inf_nan=False)
    bypassed: list[str] = []
    """Files that ran without their counters, as a script does."""


class Tracer(Probe):
    def __init__(self, changed: Sequence[ChangedFile]) -> None:
        self.changed = changed
        self.reached: dict[str, Reached] = {}
        """A file that could not be measured is not here."""
        self.seconds: dict[str, float] = {}
        """The processor time of each Python test that reached a point."""
        self.rewrote_scripts = False
        """Whether a JavaScript runner was given text with counters, which it may have refused."""
        self._started = 0

    @property
    def is_whole(self) -> bool:
        """Whether every changed file has points, and was measured."""
        return all(self.reached.get(file.path) for file in self.changed)

    def files(self) -> Mapping[str, bytes]:
        self._started = time.time_ns()
        files = {}
        if python := self._written_in("python"):
            plan = {
                file.path: {"source": file.content.hex(), "lines": sorted(file.starts)}
                for file in python
            }
            files["python.json"] = json.dumps(plan).encode()
            files["start.py"] = hook("mergewright_trace.py")
            files["mergewright_loading.py"] = hook("mergewright_loading.py")
        if scripts := self._written_in("javascript", "typescript"):
            files |= {"scripts.json": _script_plan(scripts), "start.cjs": hook("trace.cjs")}
            files["substitute.cjs"] = hook("substitute.cjs")
        if go := self._written_in("go"):
            folders = "\n".join(sorted({str(PurePosixPath(file.path).parent) for file in go}))
            files["start.sh"] = _GO_START.format(f"MERGEWRIGHT_GO={shlex.quote(folders)}").encode()
            files["bin/go"] = hook("go.sh")
        return files

    def read(self, worktree: Worktree, texts: Sequence[str]) -> None:
        lines = (line for text in texts if text.startswith("{") for line in text.splitlines())
        reached = self._from_hooks([TraceRecord.model_validate_json(line) for line in lines])
        profiles = [text for text in texts if text.startswith("mode:")]
        reached |= read_reports(profiles, self._written_in("go"))
        if rest := [file for file in self.changed if file.path not in reached]:
            reached |= read_reports(left_in(worktree.files, self._started), rest)
        self.reached = reached

    def _from_hooks(self, records: Sequence[TraceRecord]) -> dict[str, Reached]:
        reached: dict[str, Reached] = {}
        for record in records:
            for path, number, branch in record.watched:
                reached.setdefault(path, {}).setdefault(Point(number, branch), set())
            for path, number, branch in record.hits:
                reached.setdefault(path, {}).setdefault(Point(number, branch), set()).add(
                    record.test
                )
        self.seconds = {record.test: record.seconds for record in records if record.seconds}
        scripts = self._written_in("javascript", "typescript")
        self.rewrote_scripts = any(file.path in reached for file in scripts)
        if any(".py::" in record.test for record in records):
            # Python's tests ran under the hook, so what it never saw was never imported.
            for file in self._written_in("python"):
                reached.setdefault(file.path, {Point(number): set() for number in file.starts})
        known = {file.path for file in self.changed}
        known -= {path for record in records for path in record.bypassed}
        return {path: points for path, points in reached.items() if path in known}

    def _written_in(self, *languages: str) -> list[ChangedFile]:
        return [file for file in self.changed if file.code and file.code.language in languages]


def _script_plan(scripts: Sequence[ChangedFile]) -> bytes:
    texts, points = {}, list[tuple[str, int, str]]()
    for file in scripts:
        texts[file.path], found = instrument(file, len(points))
        points += ((file.path, *point) for point in found)
    return json.dumps({"texts": texts, "points": points}).encode()
