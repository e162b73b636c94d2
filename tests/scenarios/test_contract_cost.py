"""`max_contract_cost` stops a contract's worker while the run still has money."""

from tests.scenarios.harness import bash, contract, plan
from tests.servers.messages import with_usage


def costly(turn):
    return with_usage(turn, input_tokens=50_000, output_tokens=100)


def test_a_contract_stops_at_its_own_cap_which_the_planner_does_not_use_up(cli, play, monkeypatch):
    monkeypatch.setenv("MERGEWRIGHT_MAX_CONTRACT_COST", "0.01")
    play["planner"] = [costly(bash("echo looking")), plan(contract("fix"))]
    play["worker"] = [bash("echo cheap"), lambda call: costly(bash(f"echo {call.step}"))]

    result = cli.fix()

    assert (len(play.calls("planner")), len(play.calls("worker"))) == (2, 2)
    assert result.status != 0 and result.json["stop_reason"] == "money"
    assert "of $0.01 (max_contract_cost)" in result.out
