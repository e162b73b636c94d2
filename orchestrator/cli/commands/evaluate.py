"""`mergewright evaluate` runs tasks through `fix`, and grades the results with hidden tests."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from orchestrator.api.opening import open_runtime
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.live import live_view
from orchestrator.cli.output.terminal import emit, err, field, one_line, out, plain
from orchestrator.evaluation.evaluation import Evaluation
from orchestrator.evaluation.results import ResultsFolder, TaskOutcome, TaskResult, count_outcomes
from orchestrator.evaluation.tasks import Task, read_tasks
from worktrees.errors import InputError
from worktrees.locks import try_lock

_STYLES = {
    TaskOutcome.RESOLVED: "green",
    TaskOutcome.WRONGLY_ACCEPTED: "bold red",
    TaskOutcome.ERROR: "red",
}


def evaluate(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="TASKS...",
            help="A task folder, a folder of them, or SWE-bench instances (.json or .jsonl).",
        ),
    ],
    folder: Annotated[
        Path, Option("--out", metavar="DIR", help="Holds the results. Name it again to continue.")
    ] = Path("evaluation"),
    max_total_cost: Annotated[
        float, Option(metavar="USD", help="Dollars for all the runs in that folder.")
    ] = 25,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N tasks.")] = None,
    repos: Annotated[
        str, Option(metavar="DIR|URL", help="Where an instance's `owner/name` is found.")
    ] = "https://github.com",
    check: Annotated[
        str | None, Option(metavar="CMD", help="The test command of tasks that name none.")
    ] = None,
    setup: Annotated[
        str | None, Option(metavar="CMD", help="The install command of tasks that name none.")
    ] = None,
    model: options.Model = None,
    jobs: options.Jobs = None,
    max_hops: options.MaxHops = None,
    deadline: options.Deadline = None,
    max_steps: options.MaxSteps = None,
    max_cost: options.MaxCost = None,
    no_sandbox: options.NoSandbox = False,
    as_json: options.Json = False,
) -> None:
    """Run tasks through `fix` with their reference fix and tests hidden, and grade the results.

    Exit status 0 means that every task has a result, whatever it is, and 1 that some are left.
    """
    limits = {"max_hops": max_hops, "max_steps": max_steps, "max_cost": max_cost}

    async def run() -> int:
        if not 0 < max_total_cost < float("inf"):
            raise InputError("--max-total-cost is not a positive amount.", "Give it in dollars.")
        tasks = [
            task.model_copy(update={"check": task.check or check, "setup": task.setup or setup})
            for task in read_tasks(sources, repos)[:limit]
        ]
        flags = {"jobs": jobs, "lessons": False, "deadline": deadline, **limits}
        async with open_runtime(no_sandbox=no_sandbox, **flags) as (runtime, _):
            await runtime.prepare_agents(model=model)
            if not runtime.settings.sandbox.enabled:
                err.print("warning: with no sandbox, an agent could read the reference fix.")
            evaluation = Evaluation(runtime, ResultsFolder(folder), model)
            if not (lock := try_lock(folder / "lock")):
                raise InputError(f"Another evaluation is using {folder}.", "Name another --out.")
            try:
                async with live_view(runtime):
                    await evaluation.run(tasks, max_total_cost, _emit if as_json else _print)
            finally:
                lock.release()
        return _sum_up(evaluation, tasks, as_json=as_json)

    execute(run())


def _emit(result: TaskResult) -> None:
    emit(result.model_dump(exclude={"patch"}))


def _print(result: TaskResult) -> None:
    why = f"fails {', '.join(result.failing[:3])}" if result.failing else result.reason
    outcome = plain(f"{result.outcome:<17}", _STYLES.get(result.outcome, "yellow"))
    line = outcome + plain(result.id, "bold") + plain(f"  {result.run or ''} ${result.cost:.2f}  ")
    out.print(line if result.outcome == TaskOutcome.RESOLVED else line + one_line(why, 400))


def _sum_up(evaluation: Evaluation, tasks: list[Task], *, as_json: bool) -> Exit:
    counts = count_outcomes([task.id for task in tasks], evaluation.results)
    cost = sum(round(evaluation.cost_cap.spent.get(task.id, 0), 6) for task in tasks)
    predictions = str(evaluation.folder.path / "predictions.jsonl")
    if as_json:
        emit({"tasks": len(tasks), **counts, "cost": round(cost, 6), "predictions": predictions})
    else:
        resolved = counts[TaskOutcome.RESOLVED]
        always = (TaskOutcome.WRONGLY_ACCEPTED, TaskOutcome.ESCALATED)
        others = {
            k: n for k, n in counts.items() if k in always or (n and k != TaskOutcome.RESOLVED)
        }
        out.print()
        field("Resolved", f"{resolved} of {len(tasks)} ({resolved / len(tasks):.0%})")
        field("Others", ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in others.items()))
        field("Cost", f"${cost:.2f}")
        field("Patches", predictions)
    if counts[TaskOutcome.UNFINISHED]:
        err.print("The money is spent. Raise --max-total-cost or max_daily_cost, and run it again.")
    if counts[TaskOutcome.ERROR]:
        err.print("Tasks that ended in an error are taken up when you run it again.")
    return Exit.FAILED if counts[TaskOutcome.UNFINISHED] or counts[TaskOutcome.ERROR] else Exit.OK
