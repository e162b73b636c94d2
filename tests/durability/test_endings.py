"""How a command ends when its reader leaves, when it is stopped too late, and on a bug of ours."""

import asyncio
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from orchestrator.flow import workflow
from orchestrator.store.lessons import LessonStore
from orchestrator.store.runs import Runs
from tests.insight.records import made_up, store_all
from tests.scenarios.harness import ISSUE, PROGRAM, until
from tests.scenarios.test_people import order
from tests.servers.messages import say
from worktrees.git.branches import Branches


def unread(*arguments):
    """The exit status of a command whose stdout and stderr are a pipe that nobody reads."""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        return subprocess.run([PROGRAM, *arguments], stdout=pipe, stderr=pipe).returncode


async def slip(*_):
    raise KeyError("slip")


@pytest.mark.slow
def test_a_fix_that_nobody_reads_is_carried_to_its_end(cli, play):
    assert unread(*cli.checked("fix", ISSUE)) == 0
    assert cli("status", "--json").json["state"] == "done"


@pytest.mark.parametrize(
    ("line", "status"), [("--help", 0), ("status", 0), ("show run1 --html", 0), ("show none", 2)]
)
def test_a_command_that_nobody_reads_keeps_its_status(home, line, status):
    store_all(home, [made_up("run1")])

    assert unread(*line.split()) == status


@pytest.mark.slow
@pytest.mark.parametrize(("redirection", "status"), [(">&- 2>&-", 0), (">/dev/full", 2)])
def test_output_may_be_closed_but_a_full_disk_is_an_error(home, redirection, status):
    store_all(home, [made_up("run1")])

    done = subprocess.run(f"{PROGRAM} show run1 --html {redirection}", shell=True)

    assert done.returncode == status


def test_ctrl_c_during_the_lessons_call_leaves_the_run_done(machines, play, repo):
    play["lessons"] = [play.held(say("None."))]
    process = machines("home", lessons=True).fix()
    until(lambda: play.calls("lessons"))

    process.send(signal.SIGINT)

    result = process.ended()
    assert (result.status, result.json["state"], result.json["result"]) == (0, "done", "fixed")
    assert repo.git("rev-parse", result.json["branch"]) == result.json["commit"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--into", "main")])
def test_a_cancel_just_as_the_branch_moves_leaves_the_run_done(cli, play, repo, monkeypatch, flags):
    name = "advance" if flags else "create"
    move = getattr(Branches, name)

    async def move_and_be_cancelled(*arguments, **options):
        await move(*arguments, **options)
        await asyncio.to_thread(order, play.calls()[0].run, "cancel")
        await asyncio.Future()

    monkeypatch.setattr(Branches, name, move_and_be_cancelled)

    run = cli.fix(*flags).json

    assert (run["state"], repo.git("rev-parse", run["branch"] or "HEAD")) == ("done", run["commit"])


@pytest.mark.slow
def test_a_failure_after_delivery_is_only_a_warning(cli, play, monkeypatch):
    monkeypatch.setattr(LessonStore, "add", slip)

    result = cli.fix()

    assert (result.status, result.json["state"]) == (0, "done")
    assert "KeyError" in result.json["warnings"][-1]


@pytest.mark.slow
def test_a_bug_in_a_run_is_ours_and_resuming_adds_no_second_commit(cli, play, repo, monkeypatch):
    deliver = workflow.deliver

    async def deliver_and_slip(*arguments):
        await slip(await deliver(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(workflow, "deliver", deliver_and_slip)
        result = cli.fix()

    assert (result.status, result.json["state"], result.json["stop_reason"]) == (
        70,
        "failed",
        "bug",
    )
    run = cli("resume", result.json["id"], "--json").json
    assert (run["state"], repo.git("rev-list", f"main..{run['branch']}")) == ("done", run["commit"])


def test_a_bug_in_a_command_is_ours_and_its_traceback_is_kept(cli, monkeypatch):
    monkeypatch.setattr(Runs, "get", slip)

    result = cli("status", "run1")

    assert (result.status, "Mergewright itself failed" in result.err) == (70, True)
    assert "Traceback" not in result.err
    assert "in slip" in Path(re.search(r"with (\S+\.log)", result.err)[1]).read_text()
