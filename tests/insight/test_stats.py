import time

from agents.briefs import Objection
from agents.outcome import Stop, StopReason, Tally
from orchestrator.flow.rework import send_back
from orchestrator.records.run import Hop
from tests.insight.records import made_up, store_all

DAY = 86400


def fill(home):
    tally = Tally(
        steps=6, tool_calls=10, retries=2, repeated_actions=4, no_information_gain_steps=3
    )
    caught = {"newly_red": 2, "review": 1}
    store_all(home, [made_up("a", cost=1, tally=tally, caught=caught), made_up("b", "failed")])
    old = time.time() - 40 * DAY
    elsewhere = {"repo": "https://me:hunter2pass@host.invalid/[red]x.git", "created": old}
    blocked = made_up("c", "escalated", cost=2, blocks=1, **elsewhere)
    store_all(home, [blocked, made_up("d", cost=4, ended=old + 180, **elsewhere)], model="other")


def test_each_figure_is_what_its_definition_says(cli, home):
    fill(home)
    summed = cli("stats", "--json", "--period", "month").json
    groups = {name: summed.pop(name) for name in ("by_repository", "by_model", "by_period")}
    assert summed == {
        "runs": 4,
        "accepted_fixes": 2,
        "steps": 18,
        "llm_calls": 16,
        "tool_calls": 40,
        "retries": 2,
        "time_to_done": 120,
        "cost": 8,
        "cost_per_accepted_fix": 4,
        "cache_hit_rate": 0.75,
        "blocked_rate": 0.25,
        "human_escalation_rate": 0.25,
        "repeated_action_rate": 0.1,
        "no_information_gain_steps": 3,
        "states": {"done": 2, "failed": 1, "escalated": 1},
        "gate_caught": {"newly_red": 2},
        "cost_by_model": {"claude-sonnet-5-6": 2, "other": 6},
    }
    assert [each["cost"] for each in groups["by_repository"].values()] == [2, 6]
    assert [each["cost"] for each in groups["by_period"].values()] == [6, 2]
    assert groups["by_model"]["other"]["blocked_rate"] == 0.5


def test_filters_choose_the_runs(cli, home):
    fill(home)
    for flags, cost in [
        (("--since", "7d"), 2),
        (("--repo", "/shop/"), 2),
        (("--repo", "https://me:hunter2pass@host.invalid/[red]x"), 6),
        (("--model", "other"), 6),
    ]:
        assert cli("stats", "--json", *flags).json["cost"] == cost
    assert "No run matches" in cli("stats", "--model", "unused").err
    refused = cli("stats", "--since", "lately")
    assert (refused.status, "not a duration" in refused.err) == (2, True)


def test_a_folder_inside_a_checkout_names_it(cli, home, tmp_path):
    for folder in (".git", "src"):
        (tmp_path / "shop" / folder).mkdir(parents=True)
    store_all(home, [made_up("a", repo=str(tmp_path / "shop"))])
    for name, runs in [(tmp_path / "shop/src", 1), (tmp_path / "shop/typo", 0), ("~nobody-", 0)]:
        assert cli("stats", "--json", "--repo", name).json["runs"] == runs


def test_a_finding_that_outlasts_an_unfinished_hop_is_caught_once():
    run, red = made_up("a", "running"), Objection(kind="newly_red", message="It fails.")
    for reason in (StopReason.SUCCESS, StopReason.STEPS):
        run.jobs[0].hops.append(Hop(stop=Stop(reason=reason)))
        send_back(run, run.jobs[0], [red])
    assert run.caught == {"newly_red": 1}


def test_a_repository_is_printed_as_text_without_its_password(cli, home, monkeypatch):
    monkeypatch.setattr("orchestrator.cli.output.terminal.out.width", 200)
    fill(home)
    assert "https://me:[redacted]@host.invalid/[red]x.git" in cli("stats").out


def test_no_runs_give_no_rates(cli):
    summed = cli("stats", "--json").json
    assert (summed["runs"], summed["cost"], summed["blocked_rate"]) == (0, 0, None)


def test_every_run_is_counted_once_however_many_there_are(cli, home):
    store_all(home, [made_up(f"{number:08x}") for number in range(501)])
    summed = cli("stats", "--json").json
    assert (summed["runs"], summed["cost"]) == (501, 501)
