"""`read_events` parses the JSON lines that hooks in a test runner write, one file per process."""

from pydantic import BaseModel

from worktrees.checks.report import Case, Status
from worktrees.checks.runner import CommandContext, Results, cut_short


class HookEvent(BaseModel, frozen=True, extra="forbid"):
    planned: tuple[str, ...] = ()
    running: tuple[str, ...] | None = None  # tests or files, from a runner that tells no plan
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
    cut: list[tuple[str, ...]] = []
    for text in context.texts(f"{runner}.*.jsonl"):
        results.runners.add(runner)
        event = HookEvent()
        running: tuple[str, ...] = ()
        for line in filter(None, text.split("\n")):
            event = HookEvent.model_validate_json(line)
            planned.update(dict.fromkeys(event.planned))
            running = running if event.running is None else event.running
            _apply(event, results)
        if event.exit_code is None:
            cut.append(running)
    if cut:
        places = (_place(test, results) for running in cut for test in running)
        results.problems.append(cut_short(runner, sorted(places)))
    if missing := [test for test in planned if test not in results.cases]:
        results.problems.append(
            f"{len(missing)} collected test(s) gave no result. The first is {missing[0][:200]}."
        )


def _place(test: str, results: Results) -> str:
    """If the last test that started has passed, something else in its file is stuck."""
    case = results.cases.get(test)
    return case.file if case and case.file and case.status is Status.PASSED else test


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
