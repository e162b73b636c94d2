"""`run_check` runs a project's `check` commands in a worktree."""

import asyncio
import re
import secrets
from collections.abc import Collection, Iterable, Sequence

from worktrees.checks import harness
from worktrees.checks.counting import counting
from worktrees.checks.report import Case, Report, Status
from worktrees.checks.runner import BadReportError, CommandContext, Results, clip
from worktrees.checks.runners import all_runners, junit
from worktrees.pool.worktree import Worktree
from worktrees.project import Project
from worktrees.sandbox.process import Completed

MAX_OUTPUT = 30_000
FLOOD_BYTES = 16_000_000


async def run_check(
    worktree: Worktree,
    project: Project,
    *,
    timeout: float,
    only: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
    without: Collection[str] = (),
) -> Report:
    """Run every `check` entry within one `timeout`.

    Where a runner can select, `only` keeps some test files and `names` some tests within them.
    """
    selection = harness.Selection(only, names, without)
    commands = () if project.check == ("none",) else project.check
    total, outputs, unnamed, failed_otherwise = Results(), [], [], []
    seconds, timed_out = 0.0, False
    for number, command in enumerate(commands, 1):
        label = f"check {number}: " if len(commands) > 1 else ""
        done, results = await _run(worktree, command, project, label, timeout - seconds, selection)
        _merge(total, results, label)
        outputs.append(clip(done.output + results.output, MAX_OUTPUT // len(commands)))
        if not results.runners:
            unnamed.append((command, done.exit_code))
        elif done.exit_code or results.failed_otherwise:
            failed_otherwise.append(command)
        seconds += done.seconds
        if timed_out := done.timed_out:
            total.problems.insert(0, f"The check did not finish in {timeout:g} seconds.")
            break
    return Report(
        cases=total.cases,
        runner="+".join(sorted(total.runners)) or None,
        complete=not total.problems,
        exit_code=total.exit_code,
        timed_out=timed_out,
        output="\n".join(outputs),
        seconds=seconds,
        cpu_seconds=total.cpu_seconds,
        problem=clip(" ".join(dict.fromkeys(total.problems)), 1000),
        selected=total.selected,
        foreign_imports=tuple(sorted(total.foreign_imports)),
        rewritten=tuple(sorted(total.rewritten)),
        unnamed=tuple(unnamed),
        retried=tuple(sorted(total.retried)),
        failed_otherwise=tuple(failed_otherwise),
    )


def distinct_passes(cases: Iterable[Case]) -> int:
    """How many tests passed, whichever entries ran them."""
    passed = (case.id for case in cases if case.status is Status.PASSED)
    return len({re.sub(r"^check \d+: ", "", test) for test in passed})


async def _run(
    worktree: Worktree,
    command: str,
    project: Project,
    label: str,
    timeout: float,
    selection: harness.Selection,
) -> tuple[Completed, Results]:
    # A new folder each time: nothing that an earlier command left can pass for a report.
    name = f"check-{secrets.token_hex(4)}"
    worktree.lease.make_folder(name)
    folder = worktree.lease.root / name
    try:
        await asyncio.to_thread(harness.lay_out, folder, selection)
        tree = worktree.path
        old_reports = await asyncio.to_thread(junit.reports_in, tree)
        inside = worktree.lease_inside / name
        script = harness.script(command, project.services, inside, selection)
        async with counting(worktree.lease, folder / "reports"):
            done = await worktree.run(script, timeout=max(timeout, 0.1), limit=FLOOD_BYTES)
        context = CommandContext(
            tree,
            worktree.inside.resolve(),
            folder / "reports",
            label,
            old_reports,
            output=done.output,
        )
        results = await asyncio.to_thread(_read, context)
        results.exit_code = results.exit_code or done.exit_code
        results.cpu_seconds = harness.cpu_seconds(worktree.lease, name)
        if project.services and not worktree.lease.kind(folder / harness.STARTED):
            results.problems.append(
                "A `services` command failed or did not return. Each must return once its "
                "service is ready; start a server that stays in the foreground with `&`."
            )
        if done.exceeded:
            results.problems.insert(0, done.exceeded)
        if done.dropped:
            results.problems.append(f"The check printed more than {FLOOD_BYTES // 10**6} MB.")
        return done, results
    finally:
        await asyncio.to_thread(worktree.lease.discard, name)


def _read(context: CommandContext) -> Results:
    results = Results()
    for runner in all_runners():
        try:
            runner.read(context, results)
        except BadReportError as error:
            results.problems.append(str(error))
        except (OSError, ValueError, RecursionError) as error:
            results.problems.append(f"A report could not be read: {str(error)[:200]}")
    return results


def _merge(total: Results, results: Results, label: str) -> None:
    for case in results.cases.values():
        # Two entries may run one file in two ways, and each result must stand by itself.
        total.add(
            case.model_copy(update={"id": label + case.id}) if case.id in total.cases else case
        )
    total.runners |= results.runners
    total.problems += [label + problem for problem in results.problems]
    total.foreign_imports |= results.foreign_imports
    total.rewritten |= results.rewritten
    total.retried |= results.retried
    total.cpu_seconds += results.cpu_seconds
    total.selected |= results.selected
    total.exit_code = total.exit_code or results.exit_code
