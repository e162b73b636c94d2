import pytest

from agents.models.options import Price
from agents.models.pricing import charge_for
from tests.agents.rig import FINISH, Notebook
from tests.servers.messages import use


class SlowTools(Notebook):
    """Every tool call takes this long, in the record and on the server's clock."""

    def __init__(self, server, seconds):
        super().__init__()
        self._server, self._seconds = server, seconds

    async def step(self, name, kind, action):
        event = await super().step(name, kind, action)
        if name != "tool":
            return event
        self._server.skipped += self._seconds
        return event.model_copy(update={"seconds": self._seconds})


@pytest.mark.parametrize(
    ("cache", "seconds", "misses", "for_an_hour"),
    [("auto", 10, 0, False), ("auto", 400, 1, True), ("1h", 400, 0, True), ("5m", 400, 4, False)],
)
async def test_the_one_hour_cache_is_used_where_waits_are_long(
    rig, cache, seconds, misses, for_an_hour
):
    rig.configure(cache=cache)
    await rig.work(
        lambda call: use("echo", text=str(call.step)) if call.step < 4 else FINISH,
        journal=SlowTools(rig.server, seconds),
        seconds=100_000,
    )
    assert sum(not charge.cache_read_tokens for charge in rig.supervisor.charges[1:]) == misses
    assert bool(rig.calls[-1].usage["cache_creation"]["ephemeral_1h_input_tokens"]) == for_an_hour


@pytest.mark.parametrize("prices", [{}, {"claude-sonnet-5-6": Price(input=2, output=10)}])
def test_writing_to_it_costs_twice_the_input(prices):
    usage = {"cache_creation_input_tokens": 30_000, "output_tokens": 100}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": 10_000}
    cost = charge_for("claude-sonnet-5-6", usage, prices=prices).cost
    assert cost == pytest.approx(0.04 + 0.05 + 0.001)
