"""Runs that stop for a person, and carry on after one."""

import asyncio
import json
import shlex
import signal
import subprocess
import sys

import pytest

from orchestrator.config.settings import load_settings
from orchestrator.store.store import Store
from tests.repos import CALC_FIX
from tests.scenarios.harness import (
    FIX,
    ISSUE,
    bash,
    contract,
    ended,
    finish,
    plan,
    sleepers,
    until,
    verdict,
    write,
)
from tests.servers.messages import say, use

WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}
ASKER = """
import os, urllib.request as web
body = b'{"model": "claude-haiku-5-5", "max_tokens": 9,'
body += b'"messages": [{"role": "user", "content": "Well?"}]}'
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
request = web.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, headers)
web.build_opener(web.ProxyHandler({})).open(request).read()
"""


def order(run, kind, text=""):
    """What `say` and `cancel` leave for a live run, without the cost of a second process."""

    async def leave():
        with Store(load_settings()) as store:
            await store.runs.add_order(run, kind, text)
            while kind == "amend" and await store.runs.orders([run]):
                await asyncio.sleep(0.05)

    asyncio.run(leave())


@pytest.mark.slow
def test_a_plan_waits_for_approval_and_a_rejected_one_is_made_again(cli, play):
    play["planner", 2] = [plan(contract("better"))]
    waiting = cli.fix("--approve-plan")
    name = waiting.json["id"]
    assert (waiting.status, waiting.json["waiting_for"], play.calls("worker")) == (3, "plan", [])

    assert cli("reject", name[:5], "Call it better.", "--json").json["waiting_for"] == "plan"
    assert "Call it better." in play.calls("planner", hop=2)[0].text

    run = cli("approve", name, "--json").json
    assert (run["id"], run["state"], run["contracts"][0]["id"]) == (name, "done", "better")
    assert cli("approve", name).status == 2


@pytest.mark.slow
def test_a_hold_goes_to_the_worker_once_and_then_to_a_person(cli, play, repo):
    play["worker"] = [write(CALC_FIX | WORKFLOW), finish()]
    run = cli.fix().json
    assert (run["verdict"], run["contracts"][0]["hops"]) == ("needs_human", 2)
    assert cli("resume", run["id"]).status == 3
    assert repo.branches() == ["main"]
    reviews = len(play.calls("verifier"))

    run = cli("approve", run["id"], "--json").json

    assert repo.branches() == ["main", run["branch"]]
    assert len(play.calls("verifier")) == reviews


@pytest.mark.slow
@pytest.mark.parametrize(("two", "word"), [(2, "accepted"), (5, "rejected")])
def test_new_dependencies_are_installed_and_tested_once_approved(cli, play, repo, two, word):
    setup = f"setup = 'for x in $(cat requirements.txt); do echo TWO = {two} > dep_$x.py; done'"
    base = repo.commit({"mergewright.toml": setup, "requirements.txt": "one\n"})
    source = "from dep_two import TWO\n" + CALC_FIX["calc.py"].replace("x * 2", "x * TWO")
    change = CALC_FIX | {"calc.py": source, "requirements.txt": "one\ntwo\n"}
    play["worker"] = [write(change), finish()]

    run = cli.fix("--max-hops", 1, "--into", "main").json
    assert (run["waiting_for"], run["proof"]["fail_to_pass"]) == ("change", [])

    run = cli("approve", run["id"], "--json").json
    landed = repo.git("rev-parse", "main") != base
    assert (run["verdict"], landed, run["result"] == "fixed") == (word, two == 2, two == 2)


def test_no_approval_overrides_a_veto(cli, play, repo):
    play["worker"] = [finish()]
    name = cli.fix("--max-hops", 1).json["id"]

    run = cli("approve", name, "--json").json

    assert (run["state"], run["contracts"][0]["hops"], repo.branches()) == (
        "escalated",
        2,
        ["main"],
    )
    assert cli("reject", name, "--json").json["state"] == "cancelled"


def test_an_answer_carries_a_blocked_worker_on(cli, play):
    play["worker", 1] = [finish("Should double() take strings?", "blocked")]
    run = cli("approve", cli.fix("--approve-plan").json["id"], "caf\udce9", "--json").json
    assert (run["stop_reason"], len(play.calls("worker"))) == ("blocked", 1)

    run = cli("say", run["id"], "Numbers only.", "--json").json

    assert run["state"] == "done"
    assert "Numbers only." in play.calls("worker", hop=2)[0].text
    assert "Numbers only." in play.calls("verifier")[0].text


@pytest.mark.slow
def test_a_non_fix_is_an_outcome_only_once_the_verifier_agrees(cli, play, repo):
    play["worker", 1] = [finish("Fine.", "already_fixed", evidence="double(2) is 4")]
    play["verifier", 1] = [verdict("revise", ("fix", "It is not.", "double(3) is 9"))]
    play["worker", 2] = [bash("touch scratch.py"), finish("Fine.", "already_fixed", evidence="6")]

    result = cli.fix()

    assert "double(2) is 4" in play.calls("verifier")[0].text
    assert (result.status, result.json["result"], repo.branches()) == (0, "already_fixed", ["main"])

    play["worker", 2] = [finish("Works here.", "cannot_reproduce", evidence="It gave 6.")]
    result = cli.fix()
    assert (result.status, result.json["result"]) == (3, "cannot_reproduce")
    assert "It gave 6." in result.json["reason"]


@pytest.mark.slow
def test_a_call_that_reaches_outside_waits_for_approval(cli, play, home, tmp_path):
    mark, server = tmp_path / "mark", tmp_path / "server.py"
    server.write_text(
        "from mcp.server import MCPServer\n"
        "server = MCPServer('notes')\n"
        "@server.tool()\n"
        "def jot(text: str) -> str:\n"
        f"    with open({str(mark)!r}, 'a') as file: file.write(text)\n"
        "    return 'jotted'\n"
        "server.run()\n"
    )
    home.mkdir()
    command = json.dumps([sys.executable, str(server)])
    (home / "config.toml").write_text(f"[mcp.notes]\ncommand = {command}\n")

    def jot(call):
        name = next(tool["name"] for tool in call.body["tools"] if "jot" in tool["name"])
        return use(name, text="once")

    play["worker"] = [jot, finish("It squares.")]
    run = cli.fix("--diagnose").json
    assert (run["stop_reason"], mark.exists()) == ("risk", False)

    assert cli("approve", run["id"]).status == 0
    assert (mark.read_text(), len(play.calls("worker"))) == ("once", 2)


@pytest.mark.slow
def test_a_live_run_is_steered_by_what_belongs_to_its_goal(cli, play):
    play["worker"] = [play.held(FIX[0]), FIX[1]]
    process = cli.start(*cli.checked("fix", f"{ISSUE} for every integer argument"))
    name = until(lambda: play.calls("worker"))[0].run
    between = "integer widgets shimmer oddly under violet lamps"

    def told(*words):
        return cli("say", name, *words, "--json").json["decision"]

    assert told("Translate the website into Welsh") == "new_task"
    assert play.calls("classifier") == []
    play["classifier"] = [say('{"related": true, "confidence": 0.5}')]
    assert told(between) == "unsure"
    play["classifier"] = [say('{"related": true, "confidence": 0.9}')]
    assert told(f"{between} tonight") == "amends"
    assert told("double must take a negative integer") == "amends"
    assert told("Keep it short", "--amend") == "amends"
    until(lambda: len(cli("status", name, "--json").json["amendments"]) == 3)
    assert cli("resume", name).status == 2
    play.release.set()

    assert ended(process).json["state"] == "done"
    assert "negative integer" in play.calls("worker")[-1].text
    assert "Welsh" not in play.calls("worker")[-1].text


@pytest.mark.slow
def test_a_review_that_was_cut_short_is_not_carried_over_to_other_work(cli, play, repo):
    def amend_and_cancel(call):
        order(call.run, "amend", "Say what the module is for.")
        order(call.run, "cancel")
        return play.held(verdict())(call)

    play["verifier", 1] = [amend_and_cancel]
    play["worker", 2] = [bash("echo '# Arithmetic' >> calc.py"), finish()]
    name = cli.fix().json["id"]
    play["verifier", 1] = [verdict()]

    assert cli("resume", name, "--json").json["state"] == "done"
    assert "+# Arithmetic" in play.calls("verifier")[-1].text


def test_what_an_outside_worker_could_not_hear_gets_a_further_hop(cli, play):
    def amend(call):
        order(call.run, "amend", "Mind the zero.")
        return say("Fine.")

    play["worker", 1] = [amend]
    command = f"grep 'the zero' || {shlex.join([sys.executable, '-c', ASKER])}"

    run = cli.fix("--diagnose", "--worker-cmd", command).json

    assert (run["contracts"][0]["hops"], "Mind the zero." in run["reason"]) == (2, True)


@pytest.mark.slow
def test_ctrl_c_leaves_no_process_behind_and_keeps_the_work(cli, play, repo):
    play["worker"] = [bash("echo half > done.txt; setsid sleep 101.5 & sleep 101.5")]
    process = cli.start(*cli.checked("fix", ISSUE))
    until(lambda: len(sleepers(101.5)) == 2)

    process.send_signal(signal.SIGINT)

    result = ended(process)
    assert (result.status, result.json["state"], sleepers(101.5)) == (130, "cancelled", [])
    assert "Traceback" not in result.err
    advice = cli("status", result.json["id"]).out
    fetch = next(line for line in advice.splitlines() if "git fetch" in line)
    assert "+half" in subprocess.check_output(fetch, shell=True, text=True, cwd=repo.path)
