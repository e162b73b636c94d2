"""`read_events` parses the JSON lines that hooks in a test runner write, one file per process."""

from pydantic import BaseModel

from worktrees.checks.report import Case
from worktrees.checks.runner import CommandContext, Results


class HookEvent(BaseModel, frozen=True, extra="forbid"):
    planned: tuple[str, ...] = ()
    case: Case | None = None
    rewritten: bool = False
    retried: str = ""
    failed_otherwise: bool = False
    problem: str = ""
    foreign_imports: tuple[str, ...] = ()
    selected: bool = False
    exit_code: int | None = None  # only in the last event


def read_events(context: CommandContext, results: Results, runner: str) -> None:
    planned: dict[str, None] = {}  # in the order of the run, so that the first missing one hung
    for text in context.texts(f"{runner}.*.jsonl"):
        results.runners.add(runner)
        event = HookEvent()
        for line in filter(None, text.split("\n")):
            event = HookEvent.model_validate_json(line)
            planned.update(dict.fromkeys(event.planned))
            _apply(event, results)
        if event.exit_code is None:
            results.problems.append(f"{runner} stopped before the end of its run.")
    if missing := [test for test in planned if test not in results.cases]:
        results.problems.append(
            f"{len(missing)} collected test(s) gave no result. The first is {missing[0][:200]}."
        )


def _apply(event: HookEvent, results: Results) -> None:
    if event.case:
        results.add(event.case)
        if event.rewritten:
            results.rewritten.add(event.case.id)
    if event.retried:
        results.retried.add(event.retried)
    results.failed_otherwise |= event.failed_otherwise
    if event.problem:
        results.problems.append(event.problem)
    results.foreign_imports.update(event.foreign_imports)
    results.selected |= event.selected
    results.exit_code = results.exit_code or event.exit_code or 0
