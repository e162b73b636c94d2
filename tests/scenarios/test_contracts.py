"""Several contracts in one run, and the limits that bind each."""

import random
import threading

import pytest

from orchestrator.records.run import ACTIVE
from tests.repos import CALC_FIX
from tests.scenarios.harness import (
    FIX,
    ISSUE,
    bash,
    contract,
    finish,
    plan,
    sleepers,
    verdict,
    write,
)
from tests.servers.messages import cut, error, say, use, with_usage


def module(name, value):
    test = f"import {name}\n\n\ndef test_{name}():\n    assert {name}.VALUE == {value}\n"
    return {f"{name}.py": f"VALUE = {value}\n", f"test_{name}.py": test}


def owning(name, **more):
    return contract(name, f"{name}.py", f"test_{name}.py", **more)


def with_modules(repo, names, **files):
    repo.commit({f"{name}.py": "VALUE = 0\n" for name in names} | files)


@pytest.mark.needs("bwrap")
def test_four_workers_run_at_once_and_never_see_each_others_edits(cli, play, repo):
    with_modules(repo, "abcd")
    all_have_written = threading.Barrier(4, timeout=60)

    def look(call):
        all_have_written.wait()
        return bash("grep -l 'VALUE = 7' ?.py | sed 's/^/edited:/'")

    play["planner"] = [plan(*map(owning, "abcd"))]
    play["worker"] = [lambda call: write(module(call.contract, 7)), look, finish()]

    run = cli.fix(sandbox=True).json

    assert (run["state"], len(run["proof"]["fail_to_pass"])) == ("done", 4)
    assert len({each["owner"] for each in run["contracts"]}) == 4
    for call in play.calls("worker", step=2):
        assert [name for name in "abcd" if f"edited:{name}.py" in call.last] == [call.contract]


@pytest.mark.slow
def test_changes_that_are_green_alone_and_red_together_are_refused(cli, play, repo):
    bounded = "import a, b\n\n\ndef test_sum():\n    assert a.VALUE + b.VALUE < 10\n"
    with_modules(repo, "abc", **{"test_sum.py": bounded})
    play["planner"] = [plan(*map(owning, "abc"))]
    play["worker"] = [lambda call: write(module(call.contract, 7)), finish()]
    play["b", 2] = [bash("cat a.py"), finish("Nothing to add.")]

    result = cli.fix("--max-hops", 2)

    run = result.json
    assert (result.status, run["verdict"], repo.branches()) == (3, "rejected", ["main"])
    assert [each["hops"] for each in run["contracts"]] == [1, 2, 1]
    order, after_looking = play.calls("worker", hop=2)
    assert "test_sum" in order.text
    assert "VALUE = 7" in after_looking.last


@pytest.mark.slow
def test_a_contract_starts_on_what_it_depends_on_and_keeps_to_its_scope(cli, play, repo):
    with_modules(repo, "ab")
    play["planner"] = [plan(owning("b", after=["a"]), owning("a"))]
    play["a"] = [write(module("a", 7)), finish("VALUE is seven now.")]
    play["b", 1] = [bash("cat a.py"), write(module("b", 8) | {"stray.py": ""}), finish()]
    play["b", 2] = [bash("rm stray.py"), finish()]

    run = cli.fix().json

    first, looked, *_ = play.calls("worker", contract="b")
    assert "VALUE is seven now." in first.text
    assert "VALUE = 7" in looked.last
    assert "stray.py" in play.calls("worker", hop=2)[0].text
    changed = repo.git("diff", "--name-only", "main", run["branch"]).split()
    assert changed == ["a.py", "b.py", "test_a.py", "test_b.py"]


@pytest.mark.slow
def test_a_blocked_contract_is_replanned_once(cli, play):
    play["planner", 1] = [plan(contract("fix", "test_*.py"))]
    play["worker", 1] = [finish("calc.py is out of my scope.", "blocked")]

    run = cli.fix().json

    assert "out of my scope" in play.calls("planner", hop=2)[0].text
    assert (run["state"], run["contracts"][0]["scope"]) == ("done", ["**"])


@pytest.mark.slow
def test_a_new_plan_may_drop_what_a_spent_contract_depended_on(cli, play, repo):
    with_modules(repo, "ab")
    play["planner", 1] = [plan(owning("a"), owning("b", after=["a"]), owning("c"))]
    play["planner", 2] = [plan(owning("b"), owning("c"))]
    play["a"] = [write(module("a", 7)), finish()]
    play["b"] = [say("Hmm.")]
    play["c"] = [finish("Which value?", "blocked")]

    run = cli.fix("--max-hops", 2).json

    assert (run["state"], run["contracts"][0]["depends_on"]) == ("escalated", [])
    assert "drops contract a" in run["warnings"][0]


def test_several_issues_share_the_job_slots(cli, play, repo):
    two_at_once, busy, peak = threading.Barrier(2, timeout=60), [], []

    def start(call):
        busy.append(call.run)
        peak.append(len(busy))
        if len(peak) <= 2:
            two_at_once.wait()
        return bash("true")

    def stop(call):
        busy.remove(call.run)
        return finish("It squares.")

    play["worker"] = [start, stop]

    result = cli.fix("second", "third", "--jobs", 2, "--diagnose")

    assert sorted(run["issue"] for run in result.objects) == [ISSUE, "second", "third"]
    assert {run["result"] for run in result.objects} == {"diagnosed"}
    assert (max(peak), repo.branches()) == (2, ["main"])


@pytest.mark.slow
def test_a_deadline_ends_a_sleeping_command_and_a_later_one_carries_on(cli, play):
    play["worker", 1] = [write(CALC_FIX), bash("sleep 100.5"), finish()]
    play["worker", 2] = [finish()]

    result = cli.fix("--deadline", "3s")

    run = result.json
    assert (result.status, run["state"], run["stop_reason"]) == (1, "failed", "time")
    assert sleepers(100.5) == []
    assert cli("resume", run["id"], "--deadline", "5m", "--json").json["state"] == "done"


@pytest.mark.slow
def test_the_step_cap_ends_each_hop_and_then_fails_the_run(cli, play):
    play["worker"] = [lambda call: bash(f"echo {call.hop}{call.step} >> notes")]

    run = cli.fix("--max-steps", 3, "--max-hops", 2).json

    assert (run["state"], run["stop_reason"], len(play.calls("worker"))) == ("failed", "steps", 6)


def test_a_repeated_command_is_stopped_within_six_calls(cli, play):
    play["worker"] = [bash("ls")]

    run = cli.fix("--max-hops", 1).json

    assert run["state"] == "escalated"
    assert len(play.calls()) - len(play.calls("planner")) <= 6


def costing(dollars, turn):
    return with_usage(turn, input_tokens=0, output_tokens=int(dollars * 100_000))


def test_the_days_budget_holds_across_runs(cli, play, monkeypatch):
    monkeypatch.setenv("MERGEWRIGHT_MAX_DAILY_COST", "1")
    play["worker"] = [costing(1.5, finish("It squares."))]
    assert cli.fix("--diagnose").json["state"] == "done"

    run = cli.fix().json

    assert (run["stop_reason"], len(play.calls())) == ("money", 1)
    assert "day" in run["reason"]


def test_a_model_with_no_known_price_is_not_free(cli, play):
    play["worker"] = [bash("ls"), finish("It squares.")]

    run = cli.fix("--model", "claude-unheard-of", "--diagnose").json

    assert run["metrics"]["cost"] > 0
    assert "price" in run["warnings"][0]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_whatever_the_model_does_a_run_ends_within_a_reply_per_worker_of_its_cap(cli, play, seed):
    def anything(call):
        turns = len(play.calls(role=call.role, contract=call.contract))
        dice = random.Random(f"{seed} {call.contract} {call.role} {turns}")
        turn = dice.choice(
            [
                *[bash(f"echo {dice.random()} >> {call.contract}.txt")] * 6,
                bash("exit 1"),
                use("no_such_tool"),
                use("bash"),
                say("Thinking."),
                cut(FIX[0]),
                error(529),
                finish(),
                finish("Stuck.", "blocked"),
                verdict("revise", ("nobody", "Wrong.", "It is.")),
            ]
        )
        return turn if hasattr(turn, "status") else costing(0.1, turn)

    play["planner"] = [plan(*(contract(name, f"{name}.txt") for name in "abc"))]
    play["worker"] = play["verifier"] = [anything]
    cap = 0.5 * (seed + 1)

    result = cli("fix", ISSUE, "--check", "true", "--no-sandbox", "--json", "--max-cost", cap)

    run = result.json
    assert run["state"] not in ACTIVE
    assert run["stop_reason"] != "setup"
    assert result.status == {"done": 0, "failed": 1, "escalated": 3}[run["state"]]
    assert run["metrics"]["cost"] <= cap + 3 * 0.1 + 1e-6
    assert all(each["hops"] <= each["max_hops"] for each in run["contracts"])
