"""Whose code gets what the operator grants, and what waits for an approval."""

import json

import pytest

from orchestrator.changes.repositories import Repositories
from tests.bot.operator import FOLLOW_UP
from tests.bot.test_orders import CHECK, RUNNER
from tests.repos import CALC, CALC_FIX
from tests.scenarios.harness import finish, write

PEEKING = """import os, pathlib

seen = os.environ.get("GRANTED", "no") + "_"
seen += "".join(each.read_text()[2:] for each in pathlib.Path().glob(".env")) or "no"
globals()[f"test_saw_{seen}"] = lambda: 1 / 0
"""


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize(
    ("by", "fork", "approved", "saw"),
    [
        ("stranger", True, True, "no_no"),
        ("stranger", False, False, "no_no"),
        ("stranger", False, True, "var_file"),
        ("owner", False, False, "var_file"),
    ],
)
def test_a_strangers_tests_get_no_grants(quick_with, on, monkeypatch, by, fork, approved, saw):
    rules = f'check = {json.dumps(CHECK)}\nignored_files = [".env"]\n'
    quick = quick_with(CALC | RUNNER | {"mergewright.toml": rules})
    quick.clone.write({".env": "A=file"})  # Too short to be redacted, so that it would show.
    monkeypatch.setenv("GRANTED", "var")
    bot, number = on(quick), quick.pull("change", {"test_peek.py": PEEKING}, by=by, fork=fork)
    bot.flags = []
    bot.set(sandbox__variables='["GRANTED"]')

    bot.respond(number)
    if approved:
        bot.order(number, "approve")
        bot.order(number, "verify")

    assert f"test_saw_{saw}" in quick.said(number)[0]


def test_a_strangers_branch_runs_only_in_the_sandbox(quick, on):
    bot, number = on(quick), quick.pull("change", CALC_FIX, by="stranger", fork=False)
    assert "only in the sandbox" in bot.respond(number).out
    assert "only in the sandbox" in bot.order(number, "fix")


@pytest.mark.slow
def test_with_no_setup_a_follow_up_on_our_own_work_keeps_its_grants(quick, on, play, monkeypatch):
    trusted, opening = set(), Repositories.open

    def watched(self, mirror, target):
        trusted.add(target.trusted)
        return opening(self, mirror, target)

    monkeypatch.setattr(Repositories, "open", watched)
    bot, number = on(quick), quick.pull("mergewright/fix", CALC_FIX, by="robot")
    play["worker"] = FOLLOW_UP
    quick.review(number, "Round half() down.")

    bot.respond(number)

    assert "**Done.** Pushed" in quick.said(number)[0]
    assert trusted == {True}


@pytest.mark.slow
def test_setup_waits_for_the_approval_of_a_drafts_dependencies(quick_with, on, play, tmp_path):
    installed = tmp_path / "installed"
    rules = f'setup = "cat requirements.txt >> {installed}"\n'
    quick = quick_with(CALC | {"mergewright.toml": rules, "requirements.txt": "old\n"})
    play["worker"] = [write(CALC_FIX | {"requirements.txt": "unapproved\n"}), finish()]
    bot = on(quick)
    bot.order(quick.issue(), "fix")
    [pull] = quick.pulls()
    number, calls, play["worker"] = pull["number"], len(play.calls()), FOLLOW_UP
    assert pull["draft"]

    quick.review(number, "Round half() down.")
    bot.respond(number)
    bot.respond(number)

    assert "unapproved" not in installed.read_text()
    [told] = quick.said(number)
    assert "requirements.txt" in told and "approve" in told
    assert "`fix` was not carried out" in bot.order(number, "fix")
    assert "unapproved" not in installed.read_text()
    assert len(play.calls()) == calls

    bot.order(number, "approve")

    assert "unapproved" in installed.read_text()
    assert "Round half() down." in play.calls("worker")[-1].text
    assert quick.pulls()[0]["head"] != pull["head"]

    # The new head has the approved packages, so the next review does not wait.
    play["worker"] = [write({"README.md": "Calc.\n"}), finish()]
    quick.review(number, "Add a README.")
    bot.respond(number)
    assert "Add a README." in play.calls("worker")[-1].text


def test_fix_pushes_nothing_to_a_protected_branch(quick, on, play):
    bot, number = on(quick), quick.pull("release", CALC_FIX)
    bot.set(bot__verify_pulls=False)
    quick.memory.protected.add("release")
    before, play["worker"] = quick.fetch(), FOLLOW_UP

    answer = bot.order(number, "fix")

    assert (quick.fetch(), play.calls()) == (before, [])
    assert "release is protected" in answer
