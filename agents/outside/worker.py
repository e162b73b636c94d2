"""`OutsideWorker` runs one hop of another coding agent, as one step of the journal."""

import asyncio
import base64
import re
import shlex
import shutil
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agents.loop.session import Session
from agents.models.options import Price
from agents.outcome import Outcome, Stop, StopReason
from agents.outside.apis import ModelApi, anthropic_api, openai_api
from agents.outside.meter import ProxyMeter
from agents.outside.programs import PROGRAMS, ProgramCommand, ProgramInput
from agents.outside.proxy import Proxy
from agents.outside.shell_line import check_line, readable_for
from agents.prompting import data, quoted, sendable
from agents.worker import WorkOrder, WorkReport, render_order
from worktrees.errors import InputError, MachineError
from worktrees.pool.worktree import Worktree
from worktrees.sandbox.process import Completed

_TAIL = 3000
_MARK = re.compile(r"^[*_ ]*(BLOCKED|DISPUTE)[*_]*:[*_]*", re.MULTILINE)
_OUT_OF_TIME = Stop(reason=StopReason.TIME, detail="The deadline passed.")


@dataclass(frozen=True)
class OutsideWorker:
    launch: Callable[[ProgramInput], ProgramCommand]
    apis: Sequence[ModelApi]
    readable: Sequence[Path]
    prices: Mapping[str, Price]
    chatty: bool
    """Its output is a log, so the model's last words make the better summary."""

    async def work(self, session: Session, order: WorkOrder) -> Outcome[WorkReport]:
        hop = partial(self._hop, session, order)
        outcome = await session.journal.step("outside", Outcome[WorkReport], hop)
        session.workspace.tree = outcome.tree
        return outcome

    async def _hop(self, session: Session, order: WorkOrder) -> Outcome[WorkReport]:
        meter = ProxyMeter(session, self.prices)
        if session.seconds <= 0:
            meter.end(_OUT_OF_TIME)
        await meter.allows()
        if meter.stop:
            tree = session.workspace.tree
            return Outcome[WorkReport](stop=meter.stop, tree=tree, tally=meter.tally)
        ended = await self._run(session, order, meter)
        await asyncio.to_thread(_keep_log, session, ended.output)
        stop, report = meter.stop or _stop_of(ended), None
        if stop.reason == StopReason.SUCCESS:
            words = (self.chatty and meter.last_words) or ended.output.strip()
            summary = sendable(words[-_TAIL:]) or "The outside worker finished without a word."
            report = _report_of(summary)
        tree = await session.workspace.checkpoint()
        return Outcome[WorkReport](stop=stop, result=report, tree=tree, tally=meter.tally)

    async def _run(self, session: Session, order: WorkOrder, meter: ProxyMeter) -> Completed:
        worktree = await session.workspace.open()
        session.supervisor.report(session.agent, 0, "outside worker")
        proxy = Proxy(self.apis, session.agent, meter)
        async with proxy.listening() as port:
            url = f"http://127.0.0.1:{port}"
            text = _order_text(session, order) + _lay_out_pictures(worktree, order)
            job = ProgramInput(
                text, session.model_id, session.seconds, url, worktree.scratch_inside
            )
            launch = self.launch(job)
            command = worktree.run(
                launch.command,
                timeout=session.seconds,
                env=proxy.environment(url) | launch.env,
                stdin=launch.stdin.encode(errors="replace"),
                ports=[port],
                readable=self.readable,
            )
            return await _until_stopped(command, meter)


def outside_worker(
    name: str | None, command: str | None, prices: Mapping[str, Price] | None = None
) -> OutsideWorker:
    """A known agent or a shell line. Raises SetupError for whatever can be seen to be missing."""
    if command is not None:
        if name:
            raise InputError("Two workers were named.", "Give --worker or --worker-cmd, not both.")
        check_line(command)
        apis = [api for api in (anthropic_api(), openai_api()) if api.key]
        return OutsideWorker(
            lambda job: ProgramCommand(command, job.order),
            apis,
            readable_for(command),
            prices or {},
            False,
        )
    if name not in PROGRAMS:
        known = ", ".join(PROGRAMS)
        raise InputError(f"There is no worker named {name!r}.", f"Use {known}, or --worker-cmd.")
    program = PROGRAMS[name]
    if not (found := shutil.which(name)):
        raise MachineError(f"The worker program {name} was not found.", f"Run: {program.install}")
    if not (api := program.api()).key:
        raise MachineError(f"The worker {name} needs an API key.", f"Set {api.key_variable}.")
    executable = shlex.quote(str(Path(found).absolute()))
    launch = partial(program.launch, executable)
    return OutsideWorker(launch, [api], readable_for(executable), prices or {}, True)


async def _until_stopped(command: Awaitable[Completed], meter: ProxyMeter) -> Completed:
    """Cancelling a command kills all that it started, and loses its output."""
    started = time.monotonic()
    running = asyncio.ensure_future(command)
    stopped = asyncio.ensure_future(meter.stopped.wait())
    try:
        await asyncio.wait([running, stopped], return_when=asyncio.FIRST_COMPLETED)
    finally:
        running.cancel()
        stopped.cancel()
        await asyncio.wait([running, stopped])
    meter.tally.seconds = seconds = time.monotonic() - started
    return Completed(-1, "", False, 0, seconds) if running.cancelled() else running.result()


def _stop_of(ended: Completed) -> Stop:
    if ended.timed_out:
        return _OUT_OF_TIME
    if ended.exit_code == 0:
        return Stop(reason=StopReason.SUCCESS)
    detail = f"The outside worker exited with {ended.exit_code}.\n{ended.output.strip()[-_TAIL:]}"
    return Stop(reason=StopReason.NO_PROGRESS, detail=detail.strip())


def _report_of(words: str) -> WorkReport:
    """The last paragraph may be marked as a question for a person, or as a dispute."""
    marks = list(_MARK.finditer(words))
    # A test log may hold such a line too, but not at the very end.
    if not marks or "\n\n" in (said := words[marks[-1].end() :].strip()):
        return WorkReport(status="done", summary=words)
    before = words[: marks[-1].start()].strip()
    if marks[-1][1] == "BLOCKED":
        return WorkReport(status="blocked", summary=f"{before}\n\n{said}".strip())
    return WorkReport(status="done", summary=before or said, dispute=said)


def _lay_out_pictures(worktree: Worktree, order: WorkOrder) -> str:
    """Write the issue's pictures to the scratch folder, and say where each is."""
    lines = []
    for number, picture in enumerate(order.assignment.pictures, 1):
        name = f"picture-{number}.{picture.media_type.removeprefix('image/')}"
        worktree.lease.write(worktree.scratch / name, base64.b64decode(picture.data))
        lines.append(f"- {quoted(picture.name)} is at {worktree.scratch_inside / name}\n")
    return "".join(["\n# The issue's pictures\n\n", *lines]) if lines else ""


def _order_text(session: Session, order: WorkOrder) -> str:
    known = session.knowledge
    sections = (
        ("The project's instructions", "instructions", known.instructions),
        ("Lessons of earlier runs", "lessons", "\n".join(known.lessons)),
        ("A map of the repository", "map", known.repo_map),
    )
    extras = [f"# {title}\n\n{data(text, label)}" for title, label, text in sections if text]
    return "\n\n".join([render_order(order), *extras]) + "\n"


def _keep_log(session: Session, output: str) -> None:
    if output:
        session.artifacts.mkdir(parents=True, exist_ok=True)
        name = f"outside-{session.agent.key.replace('/', '-')}.log"
        (session.artifacts / name).write_text(output, encoding="utf-8", errors="replace")
