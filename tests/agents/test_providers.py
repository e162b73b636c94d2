"""What must hold for Claude and for `openai:` models alike."""

import base64
import re

import pytest

from agents.briefs import Picture
from agents.loop.events import Asked, Opened
from agents.loop.history import History, text_block
from agents.models.model import AgentId, ModelRequest
from agents.outcome import StopReason
from tests.agents.rig import ASSIGNMENT, FINISH, script
from tests.servers.messages import cut, error, refusal, say, stopped, together, use

CLAUDE, GPT = "claude-sonnet-5-6", "openai:gpt-5"
ECHOED = use("echo", text="ran")
PNG = base64.b64encode(b"\x89PNG" + bytes(300_000)).decode()
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}


@pytest.fixture(params=[CLAUDE, GPT])
def model(request):
    return request.param


@pytest.mark.parametrize(
    "said",
    [
        "The prompt exceeds the maximum context length of this model.",
        "This model's maximum context length is 8192 tokens. Your messages resulted in 9031.",
        "request (9031 tokens) exceeds the available context size (8192 tokens)",
        "litellm.ContextWindowExceededError: too many tokens",
    ],
)
async def test_a_gateways_words_for_a_full_context_lead_to_compaction(rig, model, said):
    turns = script(ECHOED, error(400, message=said), say("Notes."))
    assert (await rig.work(turns, model_id=model)).stop.reason is StopReason.SUCCESS
    assert [call.role for call in rig.calls] == ["worker", "worker", "summary", "worker"]


async def test_an_overload_inside_a_stream_is_an_outage_under_patience(rig, model):
    rig.configure(first_wait=0.0001)
    outcome = await rig.work(script(*[cut(ECHOED, "error")] * 12), model_id=model)
    assert outcome.stop.reason is StopReason.SUCCESS
    assert len(rig.supervisor.charges) == len(rig.calls) == 13

    rig.configure(patience=0.1)
    outcome = await rig.work(lambda call: cut(ECHOED, "error"), model_id=model)
    assert outcome.stop.reason is StopReason.MODEL_ERROR
    assert "is unavailable" in outcome.stop.detail and "Overloaded" in outcome.stop.detail


async def test_a_stream_that_is_cut_during_hidden_thinking_is_charged_cautiously(rig, model):
    await rig.work(script(cut(FINISH, "thinking")), model_id=model)
    lost, whole = rig.supervisor.charges
    assert lost.output_tokens > 1000 > whole.output_tokens


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        (error(400, message="The provided model identifier is invalid."), "model's id"),
        (error(400, message="Invalid model name passed in model=x"), "model's id"),
        (error(400, message="This organization has been disabled."), "account"),
        (error(400, code="organization_on_hold"), "account"),
        (error(400, code="cmek_key_disabled"), "account"),
        (error(429, code="insufficient_quota"), "account"),
    ],
)
async def test_a_fault_of_the_account_or_the_model_id_is_setup(rig, model, failure, remedy):
    stop = (await rig.work(lambda call: failure, model_id=model)).stop
    assert (stop.reason, len(rig.calls)) == (StopReason.SETUP, 1)
    assert "req_local" in stop.detail and remedy in stop.detail


async def test_a_persons_words_come_in_a_block_of_their_own(rig, model):
    def respond(call):
        rig.supervisor.amendments = ("Keep the API.",) * (call.step >= 1)
        return use("echo", text=str(call.step)) if call.step < 3 else FINISH

    await rig.work(respond, model_id=model)
    assert [len(call.notices) for call in rig.calls[1:]] == [0, 1, 0]
    assert "Keep the API." in rig.calls[2].notices[0] and "Left:" not in rig.calls[2].last


async def test_an_empty_reply_to_results_is_followed_by_words_and_not_by_the_same_request(rig):
    await rig.work(script(ECHOED, say("")))
    assert [len(call.notices) for call in rig.calls[1:]] == [0, 1]


async def test_a_refusal_goes_to_another_model_and_its_reason_is_shown(rig):
    no = refusal("cyber", "It looks like an exploit.")
    assert (await rig.work(script(no, ECHOED))).stop.reason is StopReason.SUCCESS
    assert [call.model for call in rig.calls] == [CLAUDE, *["claude-opus-5-5"] * 2]
    assert "(cyber). It looks like an exploit." in rig.last.journal.events[1].problem

    detail = (await rig.work(lambda call: no)).stop.detail
    assert re.findall(r"(\S+) refused \(cyber\)", detail) == [CLAUDE, "claude-opus-5-5"]


async def test_a_refusal_takes_code_to_another_provider_only_as_the_fallback(rig):
    def respond(call):
        return [ECHOED, refusal() if "chat" in call.body else FINISH][call.step]

    stop = (await rig.work(respond, model_id=GPT)).stop
    assert (stop.reason, len(rig.calls)) == (StopReason.MODEL_ERROR, 2)
    assert f"{GPT} refused" in stop.detail and "models.fallback" in stop.detail

    rig.configure(fallback=CLAUDE)
    assert (await rig.work(respond, model_id=GPT)).stop.reason is StopReason.SUCCESS


async def test_an_openai_fallback_takes_over_a_conversation_that_holds_thinking(rig):
    def respond(call):
        return FINISH if "chat" in call.body else [ECHOED, error(503)][call.step]

    rig.configure(fallback=GPT)
    assert (await rig.work(respond)).stop.reason is StopReason.SUCCESS
    assert rig.supervisor.charges[-1].model == GPT


async def test_an_openai_worker_outlasts_broken_replies_and_is_charged_by_its_own_prices(rig):
    unsafe = use("echo", text="must not run")
    broken = [error(429), error(503), cut(unsafe), cut(unsafe, "reset")]
    both = together(say("Two."), ECHOED, use("echo", text="too \N{SNOWMAN}"))
    turns = script(*broken, stopped("max_tokens", unsafe), stopped("end_turn", both))
    assert (await rig.work(turns, model_id=GPT)).stop.reason is StopReason.SUCCESS

    assert [result.output for result in rig.results] == ["ran", "too \N{SNOWMAN}", "Recorded."]
    assert {(c.path, c.model, c.headers["x-mergewright-agent"]) for c in rig.calls} == {
        ("/v1/chat/completions", "gpt-5", "r1/fix/worker/1")
    }
    assert [charge.priced for charge in rig.supervisor.charges] == [False, False, True, True, True]
    last = rig.supervisor.charges[-1]
    dollars = 1.25 * last.input_tokens + 0.125 * last.cache_read_tokens + 10 * last.output_tokens
    assert last.cache_read_tokens > last.input_tokens and last.cost == pytest.approx(dollars / 1e6)


async def test_a_small_window_leaves_room_for_the_reply(rig, model):
    rig.configure(context_window=100_000, context_windows={model: 10_000})
    await rig.work(script(), model_id=model)
    assert rig.calls[0].body["max_tokens"] == 2_000


def asking(model, content, role="worker", tools=()):
    agent, messages = AgentId(run="r1", role=role), [{"role": "user", "content": content}]
    return ModelRequest(agent, model, [text_block("Help.")], list(tools), messages, 32_000)


async def test_pictures_and_strict_tools_reach_the_model(rig, model):
    closed = {"type": "object", "additionalProperties": False}
    item = closed | {"properties": {"note": {"type": "string", "default": ""}}}
    fields = {"items": {"type": "array", "items": {"$ref": "#/$defs/Item"}}}
    schema = closed | {"properties": fields, "$defs": {"Item": item}}
    tool = {"name": "answer", "description": "Answer.", "input_schema": schema, "strict": True}
    rig.server.respond = lambda call: cut(say("I see."))

    reply = await rig.model.ask(asking(model, [text_block("Look."), PICTURE], tools=[tool]))

    body = rig.calls[0].body
    assert body["messages"][0]["content"][1]["source"] == PICTURE["source"]
    assert (body["chat"]["tools"][0]["function"] if model == GPT else body["tools"][0])["strict"]
    assert reply.charge.tokens < 10_000  # Not by the picture's bytes.


async def test_a_model_that_takes_no_pictures_is_told_that_there_was_one(rig, model):
    def respond(call):
        blocks = call.body["messages"][0]["content"]
        if any(block["type"] == "image" for block in blocks):
            return error(500, message="image input is not supported")
        return FINISH

    picture = Picture(name="shot.png", media_type="image/png", data=PNG)
    shown = ASSIGNMENT.model_copy(update={"pictures": (picture,)})
    outcome = await rig.work(respond, assignment=shown, model_id=model)
    assert (outcome.stop.reason, len(rig.calls)) == (StopReason.SUCCESS, 2)
    assert "A picture stood here" in rig.calls[1].text
    assert "image input is not supported" in rig.last.journal.events[1].problem


def test_an_older_record_is_sent_again_as_it_was():
    opening = Opened(
        agent=AgentId(run="r", role="w"), model="m", system="s", tools=[], message=("a",)
    )
    history = History(opening, ())
    history.add_reply(Asked(note="Order. New.", amendments=("New.",), content=[text_block("Hm.")]))
    assert history.messages("Next.")[0]["content"] == [text_block("a"), text_block("Order. New.")]


async def test_each_role_has_its_effort(rig, model):
    rig.configure(effort="medium", efforts={"verifier": "max", "small": "low"})
    rig.server.respond = lambda call: say("OK")
    for role in ("worker", "verifier", "lessons"):
        await rig.model.ask(asking(model, [text_block("Hi.")], role))
    bodies = [call.body for call in rig.calls]
    sent = [
        b["chat"]["reasoning_effort"] if "chat" in b else b["output_config"]["effort"]
        for b in bodies
    ]
    assert sent == ["medium", "max", "low"]


async def test_a_model_that_refuses_effort_goes_without_unless_it_was_set_for_that_role(rig):
    rig.configure(effort="high")
    outcome = await rig.work(script(ECHOED), model_id="claude-haiku-4-5")
    assert outcome.stop.reason is StopReason.SUCCESS
    assert ["output_config" in call.body for call in rig.calls] == [True, False, False]

    rig.configure(efforts={"worker": "high"})
    stop = (await rig.work(script(), model_id="claude-haiku-4-5")).stop
    assert stop.reason is StopReason.SETUP and "models.efforts.worker" in stop.detail


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ("max_completion_tokens", "max_tokens is too large: 32000. This model supports 16384."),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
    ],
)
async def test_a_server_that_refuses_an_optional_field_is_asked_without_it(rig, field, said):
    def respond(call):
        return (
            error(400, message=said) if field in call.body["chat"] else [ECHOED, FINISH][call.step]
        )

    assert (await rig.work(respond, model_id=GPT)).stop.reason is StopReason.SUCCESS
    assert len(rig.calls) == 3
