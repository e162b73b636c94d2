"""`mergewright status` lists the newest runs, or summarises one."""

import time
from typing import Annotated

from typer import Argument, Option

from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.summary import report, state_word
from orchestrator.cli.output.terminal import coloured, err, one_line, out, plain
from orchestrator.config.settings import load_settings
from orchestrator.records.run import ACTIVE, Run
from orchestrator.store.corruption import CorruptRunError, warn
from orchestrator.store.store import Store


def status(
    run_id: Annotated[str | None, Argument(metavar="[RUN]", help="Default: all.")] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many runs to list.")] = 100,
    as_json: options.Json = False,
) -> None:
    """List the newest runs, or sum up one. `orphaned` means that its process died: resume it."""

    async def run() -> int:
        corrupt: list[CorruptRunError] = []
        with Store(load_settings()) as store:
            if run_id:
                runs = [await store.runs.get(run_id)]
            else:
                runs = await store.runs.latest(limit, skipped=corrupt.append)
            for each in runs:
                live = each.state in ACTIVE and await store.is_live(each.id)
                if as_json or run_id:
                    report(each, as_json=as_json, live=live)
                else:
                    _print_row(each, live)
        for error in corrupt:
            warn(error)
        if not (runs or corrupt):
            err.print('No runs yet. Start one with: mergewright fix "what is wrong"')
        return Exit.OK

    execute(run())


def _print_row(run: Run, live: bool) -> None:
    state = coloured(state_word(run, live))
    state.pad_right(10 - len(state))
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created))
    facts = plain(f"{started} {f'${run.progress.spend.cost:.2f}':>7}  ", "dim")
    out.print(plain(f"{run.id}  ", "bold") + state + facts + one_line(run.request.issue.title, 70))
