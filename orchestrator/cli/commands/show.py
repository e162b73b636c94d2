"""`mergewright show` prints the details of one run, or the report of a `verify` or `merge`."""

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.story import tell
from orchestrator.cli.output.streams import stdout_is_lost
from orchestrator.cli.output.terminal import emit, err, one_line, out, plain
from orchestrator.config.settings import load_settings
from orchestrator.insight.reports import is_orphaned
from orchestrator.insight.story import Story, read_story
from orchestrator.insight.wording import clock
from orchestrator.records.run import ACTIVE, Activity, Run
from orchestrator.secrets.redaction import Redactor
from orchestrator.store.store import Store
from worktrees.errors import InputError

if TYPE_CHECKING:
    from orchestrator.insight.ruling_story import RulingStory

FOLLOW_SECONDS = 0.3


def show(
    run_id: options.RunId,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Where --html writes. - is stdout.")
    ] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Tail the run until it stops.")] = False,
    trace: Annotated[bool, Option("--trace", help="Also list every recorded step.")] = False,
    html: Annotated[bool, Option("--html", help="Write one self-contained page.")] = False,
    as_json: options.Json = False,
) -> None:
    """Tell a run's story: the issue, the plan, the hops, the findings, the proof, the diff, the
    cost, and what to do next. For a `verify` or `merge`, print its report. Secrets are redacted.

    With no FILE, --html writes to stdout; if that is a terminal, to mergewright-RUN.html.
    """

    async def run() -> int:
        if file and not html:
            raise InputError(f"`show` takes one run, and was also given {file}.", "Add --html?")
        if html and as_json and (file is None or str(file) == "-"):
            raise InputError("--html and --json cannot share stdout.", "Name a file for --html.")
        settings = load_settings()
        redactor = Redactor(settings)
        with Store(settings) as store:
            if ruling := await store.rulings.find(run_id):
                # These are slow to import.
                from orchestrator.cli.output.rulings import report_stored
                from orchestrator.insight.ruling_story import read_ruling_story

                if html:
                    _write_page(await read_ruling_story(store, ruling, redactor), ruling.id, file)
                if as_json or not html:
                    await report_stored(store, ruling, as_json=as_json)
                return Exit.OK
            found = await store.runs.get(run_id)
            if follow:
                found = await _follow(store, found, redactor, to_stderr=as_json or html)
            story = await read_story(store, found, redactor, transcript=trace or html)
        if html:
            _write_page(story, found.id, file)
        if as_json:
            emit(story.as_object() | ({"steps": story.step_objects()} if trace else {}))
        elif not html:
            tell(story)
        return Exit.OK

    execute(run())


async def _follow(store: Store, run: Run, redactor: Redactor, *, to_stderr: bool) -> Run:
    """Print what happens until the run stops, its process dies, or nobody reads any more."""
    console, told, doing = err if to_stderr else out, 0, dict[str, Activity]()

    def say(when: str, contract: str, text: str, style: str = "") -> None:
        who = "" if contract == "-" else f"[{contract}] "
        line = one_line(redactor.text(text), 400)
        line.stylize(style)
        console.print(plain(f"{when:<8} {who}", "dim") + line)

    while True:
        # Asked on both sides, or a run that is just starting or stopping would seem an orphan.
        live = await store.is_live(run.id)
        run = await store.runs.get(run.id)
        live = live or await store.is_live(run.id)
        events = await store.runs.events(run.id)
        for event in events[told:]:
            say(clock(event.at), event.contract, event.text)
        for contract, activity in run.progress.doing.items():
            if activity != doing.get(contract):
                say("", contract, activity.action, "dim")
        told, doing = len(events), run.progress.doing
        if run.state not in ACTIVE or is_orphaned(run, live) or stdout_is_lost():
            return run
        await asyncio.sleep(FOLLOW_SECONDS)


def _write_page(story: "Story | RulingStory", name: str, file: Path | None) -> None:
    from orchestrator.insight.pages import export

    page = export(story).encode()
    if file is None and sys.stdout.isatty():
        file = Path(f"mergewright-{name}.html")
    if file is None or str(file) == "-":
        sys.stdout.buffer.write(page)
        sys.stdout.buffer.flush()
        return
    try:
        file.write_bytes(page)
    except OSError as error:
        raise InputError(
            f"{file} cannot be written: {error.strerror}.", "Name a file in a folder that exists."
        ) from None
    err.print(plain(f"Wrote {file}"))
