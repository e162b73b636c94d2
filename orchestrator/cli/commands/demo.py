"""`mergewright demo` fixes two bugs in a small project, with a replayed model."""

import tempfile
from pathlib import Path

from agents.models.replay import Replay
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.output.live import live_view
from orchestrator.cli.output.summary import exit_status, report
from orchestrator.cli.output.terminal import err, out, plain
from orchestrator.config.settings import Settings
from orchestrator.demo import project, script
from orchestrator.records.request import Issue, Request
from orchestrator.runtime.runtime import Runtime
from worktrees.sandbox.options import SandboxOptions

INTRODUCTION = """\
The model in this demo is a replay: its replies are written out, and nothing is sent anywhere.
The worktrees, the tests, the gate and the merge are real. They run with no sandbox, in a folder
that is deleted afterwards.
"""


def demo(as_json: options.Json = False) -> None:
    """Fix two bugs in a small project, with a replayed model. Needs no key and no sandbox."""

    async def run(folder: Path) -> int:
        err.print(INTRODUCTION)
        err.print(plain(project.ISSUE, "bold"))
        project.create(folder / "receipts")
        unconfined = SandboxOptions(enabled=False, vary_without=True)  # all of this code is ours
        settings = Settings(home=folder / "home", sandbox=unconfined)
        model = Replay(script.SCRIPT, pause=0.6 if err.is_terminal else 0)
        async with Runtime.open(settings, model=model) as runtime:
            mirror = await runtime.repositories.mirror(str(folder / "receipts"))
            target = await runtime.repositories.target(mirror, check=script.CHECK)
            run = await runtime.submit(Request(issue=Issue.from_text(project.ISSUE), target=target))
            async with live_view(runtime):
                run = await runtime.drive(run.id)
        report(run, as_json=as_json, advise=False)
        if run.commit and not as_json:
            out.print(plain(f"\n{await mirror.diff(run.base, run.commit, context=1)}\n"))
            out.print('Next, in a repository of your own: mergewright fix "what is wrong"')
        return exit_status([run])

    with tempfile.TemporaryDirectory(prefix="mergewright-demo-") as folder:
        execute(run(Path(folder).resolve()))
