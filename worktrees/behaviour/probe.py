"""`VariedRun` is the probe that runs tests with varied inputs, and brings back what was seen."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from typing import Self

from pydantic import BaseModel, ValidationError

from worktrees.checks.report import Case
from worktrees.coverage.probe import Probe, hook
from worktrees.pool.worktree import Worktree

UNVARIED = "null"
Input = tuple[str, str]
"""A test's id, and the change to one of its arguments, which only the hooks can read."""
_HOOKS = "bounds calls describe edits explorer inputs paths rewrite texts watcher"
# Assertions only look, so pytest need not rewrite them, which is most of what collecting costs.
_START = """export PYTHONHASHSEED={} PYTEST_ADDOPTS="${{PYTEST_ADDOPTS-}} --assert=plain"\n"""


class Observation(BaseModel, frozen=True, extra="forbid"):
    """What one call of a test gave, or what one of its assertions looked at."""

    key: str
    """Its place in the test, which is the same in every run."""
    call: str
    outcome: str
    is_error: bool = False
    state: dict[str, str] = {}
    """The arguments afterwards, and the public attributes of those and of the result."""
    path: frozenset[str] = frozenset()
    """The lines of changed functions that last ran, each as `file:line`."""


class InputRecord(BaseModel, frozen=True, extra="forbid"):
    test: str
    change: str
    varied: str = ""
    """The call that was varied, as it was made."""
    seen: tuple[Observation, ...] = ()
    lines: frozenset[str] = frozenset()
    stopped: bool = False
    """It died, or went past a bound."""


class VariationPlan(BaseModel, frozen=True):
    tests: list[str]
    proving: list[str] = []
    sources: dict[str, str] = {}
    """The changed files, in hexadecimal."""
    watched: dict[str, list[int]] = {}
    """The lines of their changed functions."""
    everywhere: bool = False
    """Code outside functions changed, so that any call may be affected."""
    constants: list[str | int | float] = []
    words: list[str] = []
    """The names on the changed lines and beside them."""
    members: list[str] = []
    """The changed members of classes."""
    inputs: list[Input] | None = None
    """None has the hooks make them: `most` of them, or what `effort` processor seconds allow."""
    most: int = 0
    effort: float = 0
    seconds: float = 0
    seed: int = 1
    """For chance and for the order of sets."""
    repeats: int = 1


class VariedRun(Probe):
    def __init__(self, plan: VariationPlan) -> None:
        self.plan = plan
        self.records: dict[Input, list[InputRecord]] = {}
        self.finished = False
        """It made as many inputs as the plan allows, before its `seconds` were up."""

    def with_options(self, **options: object) -> Self:
        """A probe for another run, with these fields of the plan changed."""
        probe = copy(self)
        VariedRun.__init__(probe, self.plan.model_copy(update=options))
        return probe

    def needed(self, tests: Sequence[Case]) -> Sequence[Case]:
        """The tests that the runner has to load."""
        wanted = {test for test, _ in self.plan.inputs or ()}
        return [case for case in tests if case.id in wanted] or tests

    def inputs_to_run(self) -> list[Input]:
        """Those that are left to another run. Python's hooks run all that they make."""
        return []

    def files(self) -> Mapping[str, bytes]:
        names = [f"mergewright_{name}.py" for name in _HOOKS.split()]
        return {name: hook(name, __file__) for name in names} | {
            "behaviour.json": self.plan.model_dump_json().encode(),
            "start.py": hook("mergewright_behaviour.py", __file__),
            "start.sh": _START.format(self.plan.seed).encode(),
            "mergewright_loading.py": hook("mergewright_loading.py"),
        }

    def read(self, worktree: Worktree, texts: Sequence[str]) -> None:
        for line in (line for text in texts for line in text.split("\n") if line):
            self.finished |= line == '{"finished": true}'
            with suppress(ValidationError):  # the last line of a run that was cut off
                record = InputRecord.model_validate_json(line)
                if record.test in self.plan.tests:
                    self.records.setdefault((record.test, record.change), []).append(record)
