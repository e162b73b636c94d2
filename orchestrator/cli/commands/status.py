"""`mergewright status` lists the newest runs, verifications and merges, or summarises one."""

import shlex
import time
from typing import Annotated

from typer import Argument, Option

from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.summary import print_next, report, state_word
from orchestrator.cli.output.terminal import coloured, emit, err, field, one_line, out, plain
from orchestrator.config.settings import load_settings
from orchestrator.insight.reports import ruling_object
from orchestrator.records.ruling import Ruling
from orchestrator.records.run import ACTIVE, Run, State
from orchestrator.store.corruption import CorruptRunError, warn
from orchestrator.store.store import Store


def status(
    run_id: Annotated[str | None, Argument(metavar="[RUN]", help="Default: all.")] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many to list.")] = 100,
    as_json: options.Json = False,
) -> None:
    """List the newest runs, verifications and merges, or sum up one.

    `orphaned` means that a run's process died: resume it.
    """

    async def run() -> int:
        corrupt: list[CorruptRunError] = []
        with Store(load_settings()) as store:
            if run_id:
                entries = [await store.rulings.find(run_id) or await store.runs.get(run_id)]
            else:
                entries = [
                    *await store.runs.latest(limit, skipped=corrupt.append),
                    *await store.rulings.latest(limit, skipped=corrupt.append),
                ]
            # A hook leaves a record at each look, and those must not hide a run that waits.
            kept = sorted(entries, key=lambda each: (_is_over(each), -each.created))[:limit]
            for each in sorted(kept, key=lambda each: -each.created):
                try:
                    await _print(store, each, as_json=as_json, alone=bool(run_id))
                except CorruptRunError as error:
                    corrupt.append(error)
        for damaged in corrupt:
            warn(damaged)
        if not (entries or corrupt):
            err.print('No runs yet. Try `mergewright verify`, or: mergewright fix "what is wrong"')
        return Exit.OK

    execute(run())


def _is_over(entry: Run | Ruling) -> bool:
    return isinstance(entry, Ruling) or entry.state not in {*ACTIVE, State.ESCALATED}


async def _print(store: Store, entry: Run | Ruling, *, as_json: bool, alone: bool) -> None:
    if isinstance(entry, Run):
        live = entry.state in ACTIVE and await store.is_live(entry.id)
        if as_json or alone:
            report(entry, as_json=as_json, live=live)
        else:
            cost = entry.progress.spend.cost
            _print_row(entry, state_word(entry, live), cost, entry.request.issue.title)
    elif as_json:
        emit(ruling_object(entry, await store.rulings.report(entry.id)))
    else:
        _print_row(entry, entry.verdict, entry.cost, entry.title)
        if alone:
            diff = ["git", "-C", entry.mirror, "diff", entry.base[:10], entry.commit[:10]]
            field("Repo", entry.repo)
            print_next(
                [
                    (f"mergewright show {entry.id}", "read the report"),
                    (shlex.join(diff), "read the change"),
                ]
            )


def _print_row(entry: Run | Ruling, word: str, cost: float, title: str) -> None:
    state = coloured(word)
    state.pad_right(12 - len(state))
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.created))
    facts = plain(f"{started} {f'${cost:.2f}':>7}  ", "dim")
    out.print(plain(f"{entry.id}  ", "bold") + state + facts + one_line(title, 70))
