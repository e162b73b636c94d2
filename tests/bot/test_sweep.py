"""What a sweep takes on, what it leaves, and what it survives."""

import json
import math
import os
import shlex
import signal
import threading
import time

import pytest

from orchestrator.bot.thread.state import IssueAttempt, ThreadState
from tests.forge.hosted import LABEL
from tests.scenarios.harness import FIX, until
from tests.servers.github_state import now, user
from tests.servers.messages import error


def record(**attempt):
    """Our comment, as a run on another machine left it."""
    fields = {"run": "elsewhere", "at": time.time(), "cost": 1} | attempt
    return ThreadState(attempts=[IssueAttempt(**fields)]).above("Earlier.")


def writes(github):
    return [request for request in github.server.requests if not request.startswith("GET")]


def test_a_dry_run_ranks_with_reasons_and_changes_nothing(github, on, play):
    bot = on(github)
    plain, old, assigned, refused, busy = (github.issue(labels=[LABEL]) for _ in range(5))
    urgent = github.issue("\x1b[2J[red]Urgent", labels=[LABEL, "priority: high"])
    unordered = github.issue()
    github.label(unordered, by="stranger")
    github.repository.issue(old).created = "2020-01-01T00:00:00Z"
    github.edit(assigned, assignees=["robot"])
    pull = github.pull("try", {"a": "b"}, f"Fixes #{refused}")
    github.edit(pull, state="closed")
    github.comment(busy, record(expires=time.time() + 600), by="robot")
    github.comment(plain, record(expires=time.time() + 600), by="stranger")
    before = writes(github)

    ranking = bot.sweep("--dry-run", "--limit", 2).objects

    assert [(each["issue"], each["skip"]) for each in ranking] == [
        (urgent, None),
        (old, None),
        (plain, "past the limit of 2"),
        (assigned, "assigned to robot"),
        (refused, f"its pull request #{pull} was closed unmerged"),
        (busy, "run elsewhere is working on it"),
        (unordered, "labelled by stranger, who may not give orders"),
    ]
    shown = bot.cli("sweep", "--dry-run").out
    assert "label priority: high +20.0" in shown
    assert "\\x1b[2J[red]Urgent" in shown
    assert "Estimate: $3.00" in shown
    assert (writes(github), play.calls()) == (before, [])


def test_a_dry_run_over_2000_issues_makes_at_most_40_requests(github, on):
    bot = on(github)
    for index in range(2000):
        issue = github.repository.add(f"Bug {index}", "", "owner", labels=[LABEL])
        issue.record("labeled", "owner", label={"name": LABEL})
    github.repository.issue(1500).labels.append("critical")
    github.server.requests.clear()

    ranking = bot.sweep("--dry-run", "--label", LABEL.title()).objects

    assert len(github.server.requests) <= 40
    assert len(ranking) == 2000
    taken = [each for each in ranking if not each["skip"]]
    assert [each["issue"] for each in taken] == [1500, 1, 2, 3, 4]
    assert all(each["history_read"] for each in taken)


@pytest.mark.slow
def test_an_issue_that_always_fails_is_parked_until_someone_changes_it(quick, on, play):
    bot, number = on(quick), quick.issue(labels=[LABEL])
    play["worker"] = [error(400)]

    states = []
    for index in range(20):
        if index < 4:
            bot.forget()
        states += [run["state"] for run in bot.sweep().objects]

    assert states == ["failed"] * 3
    [comment] = quick.said(number)
    assert "Parked after 3 failed attempts" in comment
    quick.comment(number, "Try harder.", by="stranger")
    assert "parked" in bot.sweep("--dry-run").json["skip"]
    quick.comment(number, "Look at calc.py.")
    assert bot.sweep("--dry-run").json["skip"] is None


def test_failures_in_a_row_stop_the_sweep_and_a_bad_key_parks_nothing(quick, on, play):
    bot = on(quick)
    numbers = [quick.issue(labels=[LABEL]) for _ in range(3)]
    bot.set(sweep__max_failures=2, sweep__max_attempts=1)
    play["planner"] = [error(401)]

    result = bot.sweep()

    assert [run["state"] for run in result.objects] == ["failed"] * 2
    assert "2 runs in a row failed" in result.err
    assert quick.said(numbers[2]) == []
    assert [each["skip"] for each in bot.sweep("--dry-run").objects] == [None] * 3


def test_caps_on_money_and_open_pull_requests_hold_on_a_new_runner(quick, on, play):
    bot, number = on(quick), quick.issue(labels=[LABEL])
    quick.comment(quick.issue(), record(cost=21, outcome="settled"), by="robot")
    assert "$21.00 of the daily $25.00 is spent" in bot.sweep().err

    quick.pull("mergewright/earlier", {"a": "b"}, by="robot")
    bot.set(sweep__max_open_prs=1)
    assert "raise `sweep.max_open_prs`" in bot.sweep("--max-cost", 4).err
    assert (play.calls(), quick.said(number)) == ([], [])


def test_an_issue_closed_while_its_run_is_down_gets_nothing(github, on, play):
    bot, number = on(github), github.issue(labels=[LABEL])

    def terminate(call):
        os.kill(os.getpid(), signal.SIGTERM)
        return play.held(FIX[1])(call)

    play["worker"] = [FIX[0], terminate]
    assert bot.cli("sweep", *bot.flags).status == 143
    assert "is working on it" in bot.sweep("--dry-run").json["skip"]
    github.edit(number, state="closed")
    play.release.set()
    bot.set(forge__patience=0)
    github.server.fail("GET")
    assert "not available" in bot.cli("resume", play.calls()[0].run, "--json").json["reason"]

    run = bot.sweep().json  # The outage has only delayed it.

    assert (run["state"], run["reason"]) == ("cancelled", "The issue was closed.")
    assert (list(github.fetch()), github.pulls()) == (["main"], [])


def test_a_lost_reply_leaves_one_pull_request_even_on_the_plainest_server(github, on, play):
    bot, number = on(github), github.issue(by="stranger", labels=[LABEL])
    late = {"body": "Also mine coins.", "user": user("stranger"), "updated_at": now()}
    github.repository.issue(number).record("commented", "stranger", **late)
    github.repository.clone_url = str(github.repository.folder)
    github.clone.git("remote", "set-url", "origin", github.repository.clone_url)
    absent = "/timeline|/graphql|/status|/check-runs|/issues/comments\\?"
    github.server.fail(absent, 404, times=math.inf)
    bot.set(forge__patience=0)
    github.server.fail("POST .*/pulls$", after=True)
    lost = bot.sweep(status=1).json
    assert (lost["pull_request"], len(github.pulls())) == (None, 1)
    calls = len(play.calls())

    run = bot.sweep().json

    [pull] = github.pulls()
    assert (run["id"], run["state"], run["pull_request"]) == (lost["id"], "done", pull["html_url"])
    assert len(play.calls()) == calls
    [comment] = github.said(number)
    assert "**Done.**" in comment
    assert "mine coins" not in play.calls()[0].text
    bot.forget()
    assert bot.sweep().objects == []


def test_a_red_branch_and_printed_tasks_are_filed_once(quick, on, play, listener):
    bot = on(quick)
    quick.set_status(quick.fetch()["main"], "failure", "test_half fails")
    tasks = "\ufeff" + json.dumps({"id": 7, "title": "Tidy up, @all"}) + "\r\n"
    bot.set(sweep__red_branch=True, sweep__tasks_command=f"printf %s {shlex.quote(tasks)}")
    bot.set(sweep__max_attempts=1, bot__notify=json.dumps([listener.url]))
    play["planner"] = play["worker"] = [error(400)]

    assert len(bot.sweep().objects) == 2
    bot.forget()
    assert bot.sweep().objects == []

    titles = [record.thread.title for record in quick.memory.all()]
    assert titles == ["CI fails on main", "Tidy up, @\u200ball"]
    assert "test_half fails" in play.calls()[0].text
    [digest] = listener.heard
    assert "failed: CI fails on main" in digest["message"]


def test_cron_sweeps_again_after_a_failure_until_it_is_stopped(github, on, caplog):
    bot = on(github)
    github.define_label()
    github.server.fail("GET .*/issues\\?", 403)

    def interrupt_the_third():
        until(lambda: sum("/issues?" in request for request in github.server.requests) >= 3)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_the_third, daemon=True).start()
    result = bot.cli("sweep", "--cron", "* * * * * *", *bot.flags)

    assert result.status == 130, result
    assert "Nothing else is waiting" in result.out
    assert "HTTP 403" in caplog.text
    assert "Traceback" not in caplog.text


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["--label", "nope"], {}, "has no label 'nope'"),
        (["--cron", "at night"], {}, "'at night' is not a cron expression"),
        (["--check", ""], {}, "--check is empty"),
        ([], {"forge__repository": "owner/nope"}, "no repository owner/nope"),
        ([], {"forge__token": "wrong"}, "MERGEWRIGHT_FORGE__TOKEN"),
        ([], {"sweep__tasks_command": "echo [1]"}, "`sweep.tasks_command` printed no tasks"),
        ([], {"bot__notify": '["nonsense"]'}, "Entry 1 of `bot.notify`"),
    ],
)
def test_bad_input_is_named_and_starts_nothing(github, on, play, arguments, settings, named):
    bot, number = on(github), github.issue(labels=[LABEL])
    bot.set(**settings)

    result = bot.cli("sweep", *bot.flags, *arguments)

    assert result.status == 2
    assert named in result.err
    assert (play.calls(), github.said(number)) == ([], [])


def test_push_access_is_checked_before_spending(github, on, play):
    bot, number = on(github), github.issue(labels=[LABEL])
    github.repository.writers.remove("robot")
    for command in (["sweep"], ["fix", number, "--pr"]):
        result = bot.cli(*command, *bot.flags)
        assert (result.status, play.calls()) == (2, [])
        assert "contents: write" in result.err
