"""Dummy secrets are planted in each source of text, and none is found in anything that leaves."""

import inspect
import json
import logging
import shlex

import pytest

from orchestrator.bot.redacting import RedactingForge
from orchestrator.bot.thread.state import IssueAttempt, ThreadState, answer
from orchestrator.bot.thread.text import code, inert, one_line
from orchestrator.config.settings import load_settings
from orchestrator.forge.protocol import Forge
from orchestrator.records.request import Issue
from tests.forge.hosted import LABEL
from tests.repos import CALC, CALC_FIX
from tests.scenarios.harness import contract, finish, plan, verdict, write
from tests.servers.messages import use

TOKEN = "ghp_" + "zQ3dE6gH9jK2" * 3
# Only the first looks like a secret.
SECRETS = {
    "a vendor's token": TOKEN,
    "a setting": "wombat@sesame",
    "sandbox.variables": "quokka#1marmalade",
    "sandbox.setup_variables": "numbat<semolina",
    "ignored_files": "dugong_tapioca",
}
TRACES = ("zq3de6", "wombat", "quokka", "numbat", "dugong")
ALL = " ".join(SECRETS.values())
RULES = 'ignored_files = [".env"]\n'
NAMED_TEST = f"from calc import double\n\n\ndef test_{SECRETS['ignored_files']}():\n"


def said_by(source):
    return f"from-{source} {ALL}"


@pytest.fixture
def planted(quick_with, on, listener, monkeypatch):
    quick = quick_with(CALC | {"mergewright.toml": RULES})
    quick.clone.write({".env": f'\ufeffexport DB_WORD="{SECRETS["ignored_files"]}" # Ours.\r\n'})
    monkeypatch.setenv("GRANTED", SECRETS["sandbox.variables"])
    monkeypatch.setenv("REGISTRY", SECRETS["sandbox.setup_variables"])
    bot = on(quick)
    bot.set(sandbox__variables='["GRANTED"]', sandbox__setup_variables='["REGISTRY"]')
    bot.set(forge__webhook_secret=SECRETS["a setting"], bot__notify=json.dumps([listener.url]))
    return quick, bot


@pytest.mark.slow
def test_no_planted_secret_leaves(planted, play, listener, tmp_path):
    quick, bot = planted
    printed = []

    def run(*arguments):
        result = bot.cli(*arguments, *bot.flags)
        printed.append(result.out + result.err)  # The job's log. Its summary is `out` alone.

    def order(number, text):
        quick.comment(number, f"@mergewright {text}")
        result = bot.respond(number)
        printed.append(result.out + result.err)

    # An issue, a task, a CI check, a plan, a worker, a test's name and a verifier, in a sweep.
    quick.issue(said_by("issue"), labels=[LABEL])
    quick.set_status(quick.fetch()["main"], "failure", said_by("ci"))
    task = json.dumps({"id": 1, "title": said_by("task"), "body": ALL})
    bot.set(sweep__red_branch=True, sweep__tasks_command=f"printf %s {shlex.quote(task)}")
    proof = {"test_named.py": NAMED_TEST + "    assert double(3) == 6\n"}
    play["planner"] = [plan(contract("fix", goal=said_by("planner")))]
    play["worker"] = [write(CALC_FIX | proof), finish(said_by("worker"), title=ALL)]
    doubt = {"verdict": "needs_human", "confidence": 0.9, "blocking_issues": []}
    play["verifier"] = [use("submit_verdict", **doubt, evidence=said_by("doubt"))]
    run("sweep", "--dry-run", "--json")
    run("sweep")

    # A verifier's objection, and a file's name in a note, on a person's pull request.
    play["verifier"] = [verdict("revise", ("fix", said_by("verifier"), ALL))]
    workflow = f".github/workflows/from-path-{SECRETS['ignored_files']}.yml"
    number = quick.pull("change", CALC_FIX | {workflow: "on: push\n"})
    order(number, "verify")
    order(number, "merge")
    run("verify", "change")
    run("verify", "change", "--json")

    # The output of a `setup` that fails.
    (tmp_path / "output").write_text(said_by("setup"))
    setup = f'setup = "cat {tmp_path}/output; exit 1"\n'
    quick.add_commit("main", {"mergewright.toml": RULES + setup})
    order(number, "verify")
    order(quick.issue(), "fix")

    exits = {
        "forge": "\n".join(quick.memory.sent),
        "notifier": json.dumps(listener.heard),
        "log": "\n".join(printed),
        "commits": quick.memory.git("log", "--branches=mergewright", "--format=%B"),
        "branches": " ".join(quick.fetch()),
    }
    leaks = [(way, each) for way, text in exits.items() for each in TRACES if each in text.lower()]
    assert leaks == []
    arrived = {
        "forge": ("task", "ci", "worker", "doubt", "verifier", "path", "setup"),
        "notifier": ("issue", "task", "doubt"),
        "log": ("issue", "task", "worker", "doubt", "verifier", "path", "setup"),
        "commits": ("worker",),
        "branches": ("issue", "task"),
    }
    for way, sources in arrived.items():
        assert [each for each in sources if f"from-{each}" not in exits[way]] == [], way
    assert "`test_named.py::test_[redacted]`" in exits["forge"]


@pytest.mark.parametrize("secret", [TOKEN, "wombat@sesame"])
def test_no_cut_or_escape_hides_a_secret(secret, monkeypatch):
    monkeypatch.setenv("MERGEWRIGHT_FORGE__WEBHOOK_SECRET", "wombat@sesame")
    load_settings()
    for lead in range(70, 210):
        text = f"{'x' * lead} {secret}"
        shown = [inert(text, 100), one_line(text, 100), code(text)]
        shown += [inert(Issue(text=text).title), inert(text.replace("m", "m\u200b"))]
        assert not any(secret[:7] in each.replace("\u200b", "") for each in shown), lead


async def test_our_markers_stay_whole(quick, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "attempts")
    monkeypatch.setenv("OTHER_TOKEN", "comment:1001")
    load_settings()
    forge, number = RedactingForge(quick.memory), quick.issue()
    ledger = ThreadState(attempts=[IssueAttempt(run="r", at=1, cost=1)])

    await forge.comment(number, ledger.above("3 attempts"))
    await forge.comment(number, answer("comment:1001", TOKEN))

    assert quick.said(number) == [
        ledger.above("3 [redacted]"),
        answer("comment:1001", "[redacted]"),
    ]


def test_each_call_that_sends_text_to_a_forge_is_redacted():
    texts = {"body", "title", "description", "notes", "message", "text"}
    sending = {
        name
        for name, method in inspect.getmembers(Forge, inspect.isfunction)
        if texts & inspect.signature(method).parameters.keys()
    }
    assert sending and sending <= vars(RedactingForge).keys()


def test_what_a_library_logs_is_redacted(capsys):
    record = {"msg": "failed with %s", "args": (TOKEN,), "levelno": logging.ERROR}
    logging.lastResort.handle(logging.makeLogRecord(record))
    assert capsys.readouterr().err == "failed with [redacted]\n"
