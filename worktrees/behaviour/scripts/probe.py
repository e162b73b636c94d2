"""`ScriptRun` is the probe that varies tests under a JavaScript runner.

Node.js cannot fork, so its first run only surveys the tests, and the inputs are made here.
"""

import json
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from pydantic import ValidationError

from worktrees.behaviour.probe import Input, VariationPlan, VariedRun
from worktrees.behaviour.scripts.inputs import SurveyedTest, make_inputs
from worktrees.behaviour.scripts.rewriting import rewrite_tests
from worktrees.coverage.javascript import instrument
from worktrees.coverage.points import ChangedFile
from worktrees.coverage.probe import hook
from worktrees.languages.parsed import ParsedFile
from worktrees.pool.worktree import Worktree

_HOOKS = ("start", "bounds", "describe", "harness", "watchdog", "watcher")


class ScriptRun(VariedRun):
    def __init__(
        self,
        plan: VariationPlan,
        tests: Sequence[ParsedFile],
        sources: Sequence[tuple[ChangedFile, Collection[int]]],
    ) -> None:
        """`sources` has the old and the new files to watch, each with the lines that changed."""
        super().__init__(plan)
        self._surveyed: Sequence[SurveyedTest] = ()
        self._changed = {f"{file.path}:{n}" for file, changed in sources for n in changed}
        texts: list[tuple[str, str, str]] = []
        lines: list[list[str]] = []
        sites = {}
        for code in tests:
            text, sites[code.path] = rewrite_tests(code)
            texts.append((code.path, code.data.decode(), text))
        for file, changed in sources:
            text, points = instrument(file, len(lines))
            texts.append((file.path, file.content.decode(), text))
            lines += _lines_of(file.path, [point.line for point in points], changed)
        self._scripts = json.dumps({"texts": texts, "lines": lines, "sites": sites}).encode()

    def inputs_to_run(self) -> list[Input]:
        return make_inputs(self._surveyed, self.plan, self._changed)

    def files(self) -> Mapping[str, bytes]:
        return {f"{name}.cjs": hook(f"{name}.cjs", __file__) for name in _HOOKS} | {
            "substitute.cjs": hook("substitute.cjs"),
            "behaviour.json": self.plan.model_dump_json(exclude={"sources"}).encode(),
            "scripts.json": self._scripts,
        }

    def read(self, worktree: Worktree, texts: Sequence[str]) -> None:
        if self.plan.inputs is not None:
            super().read(worktree, texts)
            self.finished = self.records.keys() >= set(self.plan.inputs)
            return
        self._surveyed = surveyed = list[SurveyedTest]()
        for line in (line for text in texts for line in text.split("\n") if line):
            with suppress(ValidationError):  # the last line of a run that was cut off
                surveyed.append(SurveyedTest.model_validate_json(line))


def _lines_of(path: str, starts: Sequence[int], changed: Collection[int]) -> list[list[str]]:
    """For each counter, its line and the changed lines that follow it in its statement."""
    ordered = sorted(set(starts))
    owned = {start: {start} for start in ordered}
    for number in changed:
        if place := bisect_right(ordered, number):
            owned[ordered[place - 1]].add(number)
    return [[f"{path}:{number}" for number in sorted(owned[start])] for start in starts]
