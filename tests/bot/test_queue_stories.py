"""The queue on a branch that needs a review and a status and takes only squashes.

Each story runs on a real Gitea and on the local GitHub.
"""

import json
import subprocess
import sys

import pytest

# This is the real program, but for a SIGKILL just after the forge has answered a certain write.
DOOMED = """
import os, re, sys
from orchestrator.cli.main import main
from orchestrator.forge.api import ForgeApi
request, pattern, left = ForgeApi.request, sys.argv[1], int(sys.argv[2])
async def fatal(self, verb, path, query=None, body=None, landed=None):
    global left
    reply = await request(self, verb, path, query, body, landed)
    left -= bool(re.search(pattern, f"{path} {body}"))
    if not left:
        os.kill(os.getpid(), 9)
    return reply
ForgeApi.request = fatal
main(sys.argv[3:])
"""


def feature(name):
    test = f"import {name}\n\n\ndef test_{name}():\n    assert {name}.VALUE == 1\n"
    return {f"{name}.py": "VALUE = 1\n", f"test_{name}.py": test}


class Team:
    """It owns a protected repository, and notes the files that each check run sees."""

    def __init__(self, hosted, bot, folder):
        self.hosted, self.bot, self._log = hosted, bot, folder / "checks"
        self._log.touch()
        bot.set(bot__verify_pulls=False, bot__poll_seconds=2)
        bot.flags = ["--check", f"echo *.py >> {self._log}; {bot.cli.check}", "--no-sandbox"]
        self.start = hosted.fetch()["main"]
        hosted.protect()

    def order(self, name, ci="success", approved=True, files=None):
        number = self.hosted.pull(name, files or feature(name))
        self.hosted.set_status(self.hosted.head(number), ci)
        if approved:
            self.hosted.judge(number)
        self.hosted.comment(number, "@mergewright merge")
        return number

    def answer(self, number):
        """The bot's one comment there, if it has written it."""
        said = self.hosted.said(number)
        assert len(said) <= 1
        return "".join(said).partition("\n")[2]

    @property
    def check_runs(self):
        return [sorted(line.split()) for line in self._log.read_text().splitlines()]

    def assert_landed(self, numbers):
        """As one squash each, in this order, and ending on files that were tested."""
        git, main = self.hosted.clone.git, self.hosted.fetch()["main"]
        assert self.hosted.merged() == sorted(numbers)
        commits = git("rev-list", "--reverse", f"{self.start}..{main}").split()
        for number, commit in zip(numbers, commits, strict=True):
            assert self.answer(number).startswith(f"**Merged** into `main` as {commit} (squash).")
        files = git("ls-tree", "--name-only", main).split()
        assert sorted(name for name in files if name.endswith(".py")) in self.check_runs


@pytest.fixture
def team(hosted, on, tmp_path):
    return Team(hosted, on(hosted), tmp_path)


def test_serve_lands_five_in_two_check_runs_and_a_red_one_when_it_turns_green(team):
    bot, hosted = team.bot, team.hosted
    red = team.order("red", ci="failure")
    five = [team.order(f"feature_{index}") for index in range(5)]

    def watch(_):
        bot.eventually(lambda: team.check_runs)
        bot.eventually(lambda: "**Merged**" in team.answer(five[-1]))

    bot.serve(watch)

    team.assert_landed(five)
    assert len(team.check_runs) == 2
    assert 'It waits for:\n\n- the required check "ci" (failure)' in team.answer(red)

    def turn_green(_):
        hosted.set_status(hosted.head(red), "pending")
        bot.eventually(lambda: '"ci" (pending)' in team.answer(red))
        hosted.set_status(hosted.head(red), "success")
        bot.eventually(lambda: "**Merged**" in team.answer(red))

    bot.forget()
    bot.serve(turn_green)
    team.assert_landed([*five, red])


def test_a_job_that_is_killed_half_way_changes_nothing(team, tmp_path):
    bot, five = team.bot, [team.order(f"feature_{index}") for index in range(5)]
    event = tmp_path / "killed.json"
    event.write_text(json.dumps(bot.event(five[0])))

    def respond_until(write, times):
        command = [sys.executable, "-c", DOOMED, write, str(times), "respond", event, *bot.flags]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == -9, done

    respond_until(r"/merge ", 2)
    assert team.hosted.merged() == five[:2]
    respond_until(r"\*\*Merged", 3)  # The same state folder, with the dead process's locks in it.
    bot.respond(None, "--only", "queue", issue=None)  # A new one.

    team.assert_landed(five)
    assert len(team.check_runs) == 2


def test_the_actions_jobs_wait_for_a_review_and_leave_out_what_fails(team):
    bot, hosted = team.bot, team.hosted
    number = team.order("reviewed", approved=False)
    breaks = team.order("breaks", files={"calc.py": "double = half = abs\n"})

    for each in number, breaks:
        bot.respond(each, "--only", "event")
    assert "- an approving review" in team.answer(number)
    assert (team.answer(breaks).startswith("**Queued.**"), team.check_runs) == (True, [])

    hosted.judge(number, approves=False)
    bot.respond(None, "--only", "queue", issue=None)
    assert "**Waiting**" in team.answer(number)
    assert "**Not merged.**" in team.answer(breaks) and "test_half" in team.answer(breaks)

    hosted.judge(number)
    bot.respond(None, issue=None, sha=hosted.head(number), state="success")
    team.assert_landed([number])
