"""`mergewright stats` prints statistics over many runs."""

import time
from typing import Annotated

from rich.table import Column, Table
from typer import Option

from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.terminal import emit, err, out, plain
from orchestrator.config.limits import seconds
from orchestrator.config.settings import load_settings
from orchestrator.insight.stats import (
    METRICS,
    Period,
    RulingStats,
    Stats,
    StatsReport,
    report,
    summarise_rulings,
)
from orchestrator.insight.sums import working_model
from orchestrator.insight.wording import dollars, duration
from orchestrator.secrets.redaction import Redactor
from orchestrator.store.figures import read_figures
from orchestrator.store.store import Store
from worktrees.errors import InputError
from worktrees.files import as_typed

_COLUMNS = {
    "runs": "runs",
    "accepted_fixes": "fixes",
    "cost": "cost",
    "cost_per_accepted_fix": "per fix",
    "time_to_done": "to done",
    "human_escalation_rate": "escalated",
}


def stats(
    repo: Annotated[
        str | None, Option("--repo", metavar="PATH|URL", help="Only this repository.")
    ] = None,
    model: Annotated[
        str | None, Option("--model", metavar="ID", help="Only runs that this model worked on.")
    ] = None,
    since: Annotated[
        str | None, Option("--since", metavar="7d", help="Only runs started within this time.")
    ] = None,
    period: Annotated[Period, Option("--period", help="How to group by time.")] = Period.WEEK,
    as_json: options.Json = False,
) -> None:
    """Sum up runs: in all, and by repository, model and period. Then verifications and merges."""

    async def run() -> int:
        settings = load_settings()
        redacted = Redactor(settings).text
        with Store(settings) as store:
            runs = await read_figures(store.database, redacted, _moment(since))
            rulings = [] if model else await store.rulings.latest(since=_moment(since))
        if repo:
            names = {_bare(redacted(repo)), _bare(redacted(_checkout(repo)))}
            runs = [each for each in runs if _bare(each.repo) in names]
            rulings = [each for each in rulings if _bare(redacted(each.repo)) in names]
        if model:
            runs = [each for each in runs if working_model(each) == model]
        summed = report(runs, period)
        ruled = {
            name: summarise_rulings(some)
            for kind, name in (("verify", "verifications"), ("merge", "merges"))
            if (some := [each for each in rulings if each.kind == kind])
        }
        if as_json:
            more = {name: each.model_dump() for name, each in ruled.items()}
            emit(summed.total.model_dump() | summed.model_dump(exclude={"total"}) | more)
        elif runs or rulings:
            if runs:
                _print(summed, period)
            _print_rulings(ruled)
        else:
            err.print("No run matches." if repo or model or since else "No runs yet.")
        return Exit.OK

    execute(run())


def _bare(source: str) -> str:
    return source.rstrip("/").removesuffix(".git")


def _checkout(source: str) -> str:
    """Runs are stored under the top folder of a checkout, which `source` may be inside."""
    path = as_typed(source).resolve()
    folders = (path, *path.parents) if path.is_dir() else ()
    return str(next((each for each in folders if (each / ".git").exists()), path))


def _moment(since: str | None) -> float:
    try:
        return 0 if since is None else time.time() - float(str(seconds(since)))
    except ValueError as error:
        raise InputError(f"--since: {error}.") from None


def _print(summed: StatsReport, period: Period) -> None:
    total = summed.total
    _pairs("All runs", {name: total.shown(name) for name in METRICS})
    _pairs("Outcomes", {state: f"{count:,}" for state, count in total.states.items()})
    _pairs("The gate caught", {kind: f"{count:,}" for kind, count in total.gate_caught.items()})
    _pairs("Paid to", {model: dollars(cost) for model, cost in total.cost_by_model.items()})
    _groups("repository", summed.by_repository)
    _groups("working model", summed.by_model)
    _groups(period, summed.by_period)


def _print_rulings(ruled: dict[str, RulingStats]) -> None:
    for name, each in ruled.items():
        counts = {"in all": each.count, **each.verdicts}
        counts |= {f"caught {kind}": count for kind, count in each.gate_caught.items()}
        more = {"median time": duration(each.seconds), "cost": dollars(each.cost)}
        _pairs(name.capitalize(), {key: f"{n:,}" for key, n in counts.items()} | more)


def _pairs(title: str, values: dict[str, str]) -> None:
    if values:
        out.print(plain(title, "bold"))
        for name, value in values.items():
            out.print(plain(f"  {name:<27}{value:>10}"))
        out.print()


def _groups(title: str, groups: dict[str, Stats]) -> None:
    figures = (Column(header, justify="right", no_wrap=True) for header in _COLUMNS.values())
    table = Table(Column(f"By {title}", overflow="fold"), *figures, box=None, pad_edge=False)
    for name, group in groups.items():
        table.add_row(plain(name), *map(group.shown, _COLUMNS))
    out.print(table, "", soft_wrap=False)
