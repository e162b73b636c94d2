import asyncio
import os
import socket
import time

import pytest

from agents.contract import Budget
from agents.models.credentials import check_credentials
from agents.models.options import ModelOptions, Price
from agents.models.pricing import charge_for
from agents.models.rate_limit import Breaker
from agents.outcome import StopReason
from tests.agents.rig import ASSIGNMENT, CONTRACT, FINISH, script
from tests.servers.messages import cut, error, say, stopped, together, too_long, use, with_usage
from worktrees.errors import SetupError

UNSAFE = use("echo", text="must not run")


async def test_work_goes_on_through_outages_and_broken_replies_and_each_reply_is_charged(rig):
    free = [*[error(529)] * 4, error(429), *[error(503)] * 3]
    cuts = [cut(UNSAFE, how) for how in ("clean", "reset", "error")]
    reasons = ("max_tokens", "schema_enforcement_failed", "refusal", "brand_new", "end_turn")
    broken = [*cuts, *(stopped(reason, UNSAFE) for reason in reasons)]
    kept = [stopped("pause_turn", say("Hm.")), together(say(" "), use("echo", text="ran"))]
    full = stopped("model_context_window_exceeded", UNSAFE)
    outcome = await rig.work(script(*free, *broken, too_long(), *kept, full, say("Notes.")))

    assert outcome.stop.reason is StopReason.SUCCESS
    assert [result.output for result in rig.results] == ["ran", "Recorded."]
    assert len(rig.supervisor.charges) == len(rig.calls) - len(free) - 1
    assert all(charge.cost > 0 and charge.priced for charge in rig.supervisor.charges)
    assert outcome.tally.steps == 3
    after_max_tokens = rig.calls[len(free) + 4]
    assert after_max_tokens.body["max_tokens"] > rig.calls[0].body["max_tokens"]
    assert "too long" in after_max_tokens.last


@pytest.mark.parametrize(
    ("turn", "reason", "calls"),
    [
        (error(404), StopReason.SETUP, 1),
        (error(402), StopReason.SETUP, 1),
        (error(429, code="enforced_spend_limit_reached"), StopReason.SETUP, 1),
        (error(429, retry_after=86400), StopReason.MODEL_ERROR, 1),
        (error(400), StopReason.MODEL_ERROR, 1),
        (stopped("refusal", say("No.")), StopReason.MODEL_ERROR, 2),
        (stopped("max_tokens", UNSAFE), StopReason.MODEL_ERROR, 3),
        (cut(UNSAFE), StopReason.MODEL_ERROR, 8),
    ],
)
async def test_what_waiting_cannot_cure_ends_the_hop(rig, turn, reason, calls):
    outcome = await rig.work(lambda call: turn)
    assert (outcome.stop.reason, len(rig.calls)) == (reason, calls)


async def test_a_bad_key_stops_at_once_and_a_pasted_one_works(rig, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "wrong")
    outcome = await rig.work(script())
    assert (outcome.stop.reason, outcome.tally.steps) == (StopReason.SETUP, 0)
    assert "ANTHROPIC_API_KEY" in outcome.stop.detail

    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key\r\n")
    rig.configure()
    assert (await rig.work(script())).stop.reason is StopReason.SUCCESS


async def test_retry_after_and_the_rate_limit_hold_back_every_worker(rig):
    times = []

    def respond(call):
        times.append(time.monotonic())
        return error(429, retry_after=0.3) if len(times) == 1 else FINISH

    rig.configure(requests_per_minute=600)
    await rig.model.connect()
    await asyncio.gather(*(rig.work(respond) for _ in range(3)))
    assert len(times) == 4
    assert times[-1] - times[0] >= 0.45


async def test_the_fallback_serves_an_outage_and_the_first_model_returns_by_itself(rig):
    rig.configure(fallback="claude-opus-5-5", first_wait=0.02)
    await rig.work(lambda call: FINISH if "opus" in call.model else error(503))
    assert [call.model for call in rig.calls] == [*["claude-sonnet-5-6"] * 3, "claude-opus-5-5"]

    await asyncio.sleep(0.1)
    await rig.work(script(stopped("refusal", say("No."))))
    assert [call.model for call in rig.calls[4:]] == ["claude-sonnet-5-6", "claude-opus-5-5"]


async def test_a_lasting_outage_ends_the_hop_when_patience_runs_out(rig):
    rig.configure(patience=0.1)
    outcome = await rig.work(lambda call: error(503, message="Down for repairs."))
    assert outcome.stop.reason is StopReason.MODEL_ERROR
    assert "Down for repairs." in outcome.stop.detail


async def test_an_address_that_never_answers_is_a_setup_error(rig, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        outcome = await rig.work(script())
    assert outcome.stop.reason is StopReason.SETUP
    assert "ANTHROPIC_BASE_URL" in outcome.stop.detail


def test_requests_that_fail_together_count_as_one_failure():
    breaker, started = Breaker(first_wait=60), time.monotonic()
    for _ in range(50):
        breaker.failed(started)
    assert not breaker.is_open and not breaker.admit()
    breaker.succeeded()
    assert breaker.admit()


async def test_later_hops_and_other_workers_read_the_issue_from_the_cache(rig):
    long = ASSIGNMENT.model_copy(update={"issue": "A long issue. " * 3000})
    other = CONTRACT.model_copy(update={"id": "b", "scope": ("docs/",), "tools": ("bash",)})
    await rig.work(script(), assignment=long)
    await rig.work(script(), assignment=long, hop=2)
    await rig.work(script(), other, assignment=long)
    assert all(c.cache_read_tokens > 0.95 * c.tokens for c in rig.supervisor.charges[1:])


@pytest.mark.parametrize("model", ["house-model", "claude-sonnet-5-6"])
async def test_an_unknown_price_or_missing_usage_is_never_free(rig, model):
    def respond(call):
        turn = use("echo", text=str(call.step))
        return turn if model == "house-model" else with_usage(turn)

    outcome = await rig.work(respond, model_id=model, budget=Budget(cost=0.04))
    assert outcome.stop.reason is StopReason.MONEY
    assert all(c.tokens > 1000 and not c.priced for c in rig.supervisor.charges)


def test_prices_cover_the_cache_new_models_cloud_ids_and_the_operators_own():
    usage = {"input_tokens": 10_000, "output_tokens": 1_000, "cache_read_input_tokens": 100_000}
    usage["cache_creation_input_tokens"] = 10_000
    for model in ("claude-sonnet-5-6", "us.anthropic.claude-sonnet-5-6", "claude-sonnet-5-5@1"):
        charge = charge_for(model, usage)
        assert charge.priced and charge.cost == pytest.approx(0.02 + 0.01 + 0.01 + 0.025)
    own = charge_for("house", usage, prices={"house": Price(input=1, output=2)})
    assert own.priced and own.cost == pytest.approx(0.01 + 0.002 + 0.01 + 0.0125)


@pytest.mark.parametrize("provider", ["bedrock", "vertex"])
async def test_the_clouds_work_through_the_sdks_own_clients(rig, monkeypatch, tmp_path, provider):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    # With explicit dummy credentials, neither library goes looking for real ones.
    for name, value in {
        "ANTHROPIC_BEDROCK_BASE_URL": rig.server.url,
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "ANTHROPIC_VERTEX_BASE_URL": rig.server.url,
        "ANTHROPIC_VERTEX_PROJECT_ID": "project",
        "CLOUD_ML_REGION": "global",
        "CLOUDSDK_AUTH_ACCESS_TOKEN": "dummy",
    }.items():
        monkeypatch.setenv(name, value)
    rig.server.key = None
    check_credentials(ModelOptions(provider=provider))
    rig.configure(provider=provider, effort="high")

    outcome = await rig.work(script(error(503), use("echo", text="hello")))

    assert outcome.stop.reason is StopReason.SUCCESS
    last = rig.calls[-1]
    assert {"bedrock": "/model/", "vertex": "/projects/project/"}[provider] in last.path
    assert "dummy" in last.headers["authorization"] and last.role == "worker"
    assert last.body["output_config"] == {"effort": "high"}


@pytest.mark.parametrize("key", ["", " \n", "sk-\u2026abc"])
def test_a_missing_or_garbled_key_is_a_setup_error(monkeypatch, key):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    with pytest.raises(SetupError, match="ANTHROPIC_API_KEY"):
        check_credentials(ModelOptions())
