"""An evaluation's folder stores the result of each task, and the files made from the results."""

import json
import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ValidationError

from worktrees.errors import InputError


class TaskOutcome(StrEnum):
    RESOLVED = "resolved"
    WRONGLY_ACCEPTED = "wrongly_accepted"
    UNGRADED = "ungraded"
    """Accepted, but the hidden tests cannot be run here."""
    ESCALATED = "escalated"
    FAILED = "failed"
    ERROR = "error"
    """The environment or the model's service is at fault."""
    UNFINISHED = "unfinished"
    """A cap on the whole evaluation left it less than a run's budget."""


class TaskResult(BaseModel, frozen=True):
    id: str
    outcome: TaskOutcome
    model: str
    reason: str = ""
    run: str | None = None
    cost: float = 0.0
    hidden_tests_pass: bool | None = None
    """Also of work that was not accepted. None if there is none, or it could not be graded."""
    failing: tuple[str, ...] = ()
    patch: str = ""
    """Only an accepted change is a prediction."""

    @property
    def is_final(self) -> bool:
        return self.outcome not in (TaskOutcome.ERROR, TaskOutcome.UNFINISHED)


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._tasks = self.path / "tasks"
        self._tasks.mkdir(parents=True, exist_ok=True)

    def repository(self, task: str) -> Path:
        """A new path for each run, so that its mirror holds no work of an earlier one."""
        return self._tasks / task / f"{self.run_id(task)}.git"

    def run_id(self, task: str) -> str:
        """Written down before the run is stored, so that no crash can start a task twice."""
        path = self._tasks / task / "run"
        if not path.exists():
            _write(path, secrets.token_hex(4))
        return path.read_text("utf-8")

    def run_ids(self) -> dict[str, str]:
        return {path.parent.name: path.read_text("utf-8") for path in self._tasks.glob("*/run")}

    def results(self) -> dict[str, TaskResult]:
        found = {}
        for path in sorted(self._tasks.glob("*/result.json")):
            try:
                found[path.parent.name] = TaskResult.model_validate_json(path.read_bytes())
            except ValidationError:
                raise InputError(f"{path} is damaged.", "Delete it to grade again.") from None
        return found

    def keep(self, result: TaskResult) -> None:
        _write(self._tasks / result.id / "result.json", result.model_dump_json())

    def forget(self, task: str) -> None:
        (self._tasks / task / "result.json").unlink(missing_ok=True)

    def publish(self) -> None:
        results = self.results().values()
        _write(
            self.path / "results.jsonl",
            _lines(each.model_dump(exclude={"patch"}) for each in results),
        )
        _write(
            self.path / "predictions.jsonl",
            _lines(
                {
                    "instance_id": each.id,
                    "model_name_or_path": each.model,
                    "model_patch": each.patch,
                }
                for each in results
            ),
        )


def count_outcomes(tasks: Sequence[str], results: dict[str, TaskResult]) -> dict[str, int]:
    """A task that was never started is unfinished."""
    seen = Counter(results[t].outcome if t in results else TaskOutcome.UNFINISHED for t in tasks)
    return {outcome.value: seen[outcome] for outcome in TaskOutcome}


def _lines(objects: Iterable[object]) -> str:
    return "".join(json.dumps(each) + "\n" for each in objects)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(text, "utf-8")
    draft.replace(path)
