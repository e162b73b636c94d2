"""`HopMeter` counts a hop's steps, tool calls, tokens, money and time against its budget."""

from agents.contract import Budget
from agents.loop.events import Asked, Called, Compacted
from agents.outcome import Stop, StopReason, Tally

_WRAP_UP_STEPS = 3
_WRAP_UP_SHARE = 0.1
# Half the life of the short cache. Where one round takes this long, another may outlast it.
_LONG_ROUND_SECONDS = 150


class HopMeter:
    def __init__(self, budget: Budget, seconds: float) -> None:
        self.budget = budget
        self.tally = Tally()
        self.long_waits = False
        self._round_seconds = 0.0
        self._seconds = seconds
        self._tokens = 0
        self._cost = 0.0
        self._dearest_reply = 0.0
        self._steps_without_tools = 0

    @property
    def seconds_left(self) -> float:
        return self._seconds - self.tally.seconds

    @property
    def steps_left(self) -> int:
        return self.budget.steps - self.tally.steps

    @property
    def out_of_tool_calls(self) -> bool:
        limit = self.budget.tool_calls
        return limit is not None and self.tally.tool_calls >= limit

    def cost_left(self, shared: float) -> float:
        return shared if self.budget.cost is None else min(shared, self.budget.cost - self._cost)

    def add_reply(self, event: Asked | Compacted) -> None:
        self._round_seconds = 0.0
        self._add_time(event.seconds)
        if event.charge:
            self._tokens += event.charge.tokens
            self._cost += event.charge.cost
            self._dearest_reply = max(self._dearest_reply, event.charge.cost)
        if isinstance(event, Asked):
            self.tally.retries += event.retries + (not event.whole and not event.stop)
            self.tally.steps += event.whole
            self._steps_without_tools += event.whole and self.out_of_tool_calls

    def add_call(self, called: Called, *, closing: bool) -> None:
        self._add_time(called.seconds)
        self.tally.tool_calls += not closing and not called.refusal

    def _add_time(self, seconds: float) -> None:
        self.tally.seconds += seconds
        self._round_seconds += seconds
        self.long_waits |= self._round_seconds >= _LONG_ROUND_SECONDS

    def spent(self) -> Stop | None:
        """The stop for a limit that is used up, if any. Checked before each model call."""
        budget = self.budget
        if self.seconds_left <= 0:
            return Stop(reason=StopReason.TIME, detail="The deadline passed.")
        if self.steps_left <= 0:
            return Stop(reason=StopReason.STEPS, detail=f"All {budget.steps} steps were used.")
        # One step is granted after the last tool call, in which to report.
        if self._steps_without_tools:
            detail = f"All {budget.tool_calls} tool calls were used."
            return Stop(reason=StopReason.TOOL_CALLS, detail=detail)
        if budget.tokens is not None and self._tokens >= budget.tokens:
            return Stop(reason=StopReason.TOKENS, detail=f"All {budget.tokens} tokens were used.")
        if budget.cost is not None and self._cost >= budget.cost:
            return Stop(reason=StopReason.MONEY, detail=f"The hop's ${budget.cost:g} was spent.")
        return None

    def nearly_spent(self, shared_cost_left: float) -> bool:
        tokens = self.budget.tokens
        return (
            self.steps_left <= min(_WRAP_UP_STEPS, (self.budget.steps + 1) // 2)
            or self.out_of_tool_calls
            or self.seconds_left <= self._seconds * _WRAP_UP_SHARE
            or self.cost_left(shared_cost_left) <= self._dearest_reply * _WRAP_UP_STEPS
            or (tokens is not None and tokens - self._tokens <= tokens * 2 * _WRAP_UP_SHARE)
        )
