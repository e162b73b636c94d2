"""A slip is mended inside the conversation, and a later hop knows what earlier ones learnt."""

import pytest

from tests.repos import CALC, CALC_FIX
from tests.scenarios.harness import FIX, bash, contract, finish, plan, verdict, write
from tests.servers.messages import error, use

MARKERS = "<<<<<<< ours\na = 1\n=======\na = 2\n>>>>>>> theirs\n"
FEATURE = {
    "calc.py": CALC["calc.py"] + "\n\ndef triple(x):\n    return x * 3\n",
    "test_triple.py": "import calc\n\n\ndef test_triple():\n    assert calc.triple(2) == 6\n",
}


def hops(run):
    return run["state"], run["contracts"][0]["hops"]


@pytest.mark.slow
def test_what_the_gate_reads_is_mended_in_the_same_hop(cli, play):
    play["worker"] = [
        write(CALC_FIX | {"left.py": MARKERS}),
        finish(),
        bash("rm left.py"),
        use("gate"),
        finish(),
    ]

    assert hops(cli.fix().json) == ("done", 1)

    calls = play.calls("worker")
    assert "conflict_markers" in calls[2].last and "left.py" in calls[2].last
    assert "test_double.py::test_double_three" in calls[4].last
    assert all(tool["strict"] for tool in calls[0].body["tools"])


@pytest.mark.slow
def test_the_same_finish_again_is_taken_and_a_plain_finding_needs_no_reflection(cli, play):
    play["worker", 1] = [write(CALC_FIX | {"left.py": MARKERS}), finish()]
    play["worker", 2] = [bash("rm left.py"), finish()]

    assert hops(cli.fix().json) == ("done", 2)
    assert (len(play.calls("worker", hop=1)), play.calls("reflection")) == (3, [])


@pytest.mark.slow
def test_an_incomplete_verdict_comes_back_once_with_what_it_lacks(cli, play):
    play["planner"] = [plan(contract("fix"), acceptance=["It doubles.", "Zero stays zero."])]
    play["worker"] = [write({"calc.py": CALC_FIX["calc.py"]}), finish()]
    met = [{"item": each, "met": True, "evidence": "Ran it."} for each in ("It doubles", 2)]
    answers = [{"finding": "unproven", "evidence": "No test can pin it."}]
    play["verifier"] = [verdict(acceptance=met[:1]), verdict(acceptance=met, answers=answers)]

    run = cli.fix().json

    first, second = play.calls("verifier")
    assert hops(run) == ("done", 1)
    assert "2. Zero stays zero." in first.text
    assert "`unproven`" in second.last and "item 2" in second.last and "item 1" not in second.last
    assert run["review"]["answers"] == [{"kind": "unproven", "evidence": "No test can pin it."}]


@pytest.mark.slow
def test_a_verdict_that_stays_incomplete_goes_to_a_person(cli, play):
    play["verifier"] = [verdict("revise")]

    assert (cli.fix().json["stop_reason"], len(play.calls("verifier"))) == ("needs_human", 2)


@pytest.mark.slow
def test_later_hops_get_the_diff_and_what_blocked_before_but_no_canned_reflection(cli, play):
    for hop, fault in enumerate(("No docstring.", "No licence line."), 1):
        play["verifier", hop] = [verdict("revise", ("fix", fault, "Read it."))]
        play["worker", hop + 1] = [bash(f"echo '# Note {hop}' >> calc.py"), finish()]
    play["reflection"] = [error(503, retry_after=30)]

    assert hops(cli.fix().json) == ("done", 3)

    second, third = (play.calls("worker", hop=hop)[0].text for hop in (2, 3))
    assert "-    return x * x" in second and "A model's reading" not in second
    assert "+# Note 1" in third and "No docstring." in third
    last_review = play.calls("verifier", hop=3)[0].text
    assert "No docstring." in last_review and "No licence line." in last_review


@pytest.mark.slow
def test_a_feature_whose_tests_fail_on_the_base_is_not_said_to_have_none(cli, play, repo):
    play["worker"] = [write(FEATURE), finish()]
    play["verifier"] = [verdict(answers=[{"finding": "missing_name_only", "evidence": "Ran it."}])]

    run = cli.fix(issue="Add triple()").json

    message = " ".join(repo.git("log", "-1", "--format=%B", run["branch"]).split())
    assert "no test" not in message + run["reason"]
    assert "fail without the change" in message or "test_triple" in message


@pytest.mark.slow
def test_the_operator_sets_a_contracts_tools(cli, play, monkeypatch):
    monkeypatch.setenv("MERGEWRIGHT_WORKER_TOOLS", '["bsah"]')
    refused = cli.fix()
    assert refused.status == 2 and "'bsah' is no tool" in refused.err + refused.out

    monkeypatch.setenv("MERGEWRIGHT_WORKER_TOOLS", '["bash"]')
    play["worker"] = [use("view", path="calc.py"), *FIX]
    assert hops(cli.fix().json) == ("done", 1)
    assert "allows only these tools: bash, finish" in play.calls("worker")[1].last


@pytest.mark.needs("bwrap")
def test_an_outside_worker_can_say_that_it_is_blocked(cli, play):
    command = "grep -q BLOCKED: && echo 'Two readings.' && echo 'BLOCKED: Round up or down?'"

    run = cli.fix("--worker-cmd", command, sandbox=True).json

    assert (run["state"], run["stop_reason"]) == ("escalated", "blocked")
    assert "Round up or down?" in run["reason"]
