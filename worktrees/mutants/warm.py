"""`WarmRun` is the probe that tries Python mutants in forks of one pytest that has collected."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from worktrees.coverage.probe import Probe, hook
from worktrees.mutants.making import Mutant
from worktrees.pool.worktree import Worktree


class MutantRecord(BaseModel, extra="forbid"):
    mutant: int
    killer: str = ""
    passed: int = 0


class WarmRun(Probe):
    def __init__(
        self,
        plan: Sequence[tuple[Mutant, Sequence[str]]],
        seconds: float,
        took: Mapping[str, float],
    ) -> None:
        """Each mutant comes with the ids of its tests, in the order to run them.

        `took` is the processor time of the tests, as far as it is known.
        """
        self._plan, self._seconds, self._took = plan, seconds, took
        self.killers: dict[int, str] = {}
        """By place in the plan: the test that failed, or nothing if they all passed."""
        self.tried: set[int] = set()
        """Those that ran here, if only until their time was up."""

    def files(self) -> Mapping[str, bytes]:
        sources = {mutant.file.path: mutant.file.content.hex() for mutant, _ in self._plan}
        mutants = [
            {"path": mutant.file.path, "source": mutant.source.hex(), "tests": tests}
            for mutant, tests in self._plan
        ]
        plan: dict[str, object] = {"sources": sources, "mutants": mutants, "seconds": self._seconds}
        plan["took"] = self._took
        return {
            "mutants.json": json.dumps(plan).encode(),
            "start.py": hook("mergewright_mutants.py", __file__),
            "mergewright_loading.py": hook("mergewright_loading.py"),
        }

    def read(self, worktree: Worktree, texts: Sequence[str]) -> None:
        lines = (line for text in texts for line in text.splitlines())
        records = [MutantRecord.model_validate_json(line) for line in lines]
        passed = Counter[int]()
        for record in records:
            passed[record.mutant] += record.passed
        killers = {record.mutant: record.killer for record in records if record.killer}
        for number, (_, tests) in enumerate(self._plan):
            if killers.get(number) in tests or passed[number] >= len(tests):
                self.killers[number] = killers.get(number, "")
        self.tried = set(passed)
