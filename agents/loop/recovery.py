"""`Recovery` decides what follows a reply that cannot be used, and when to compact."""

from collections import Counter

from agents.loop.events import Asked
from agents.models.model import OUTAGE, Fault
from agents.outcome import Stop, StopReason

_FIRST_MAX_TOKENS = 32_000
_LARGEST_MAX_TOKENS = 64_000
_TRIES_AFTER_A_CUT = 8
_TRIES = 3
# A restart that is full again within so few steps has bought nothing.
_WORTHWHILE_STEPS = 3
_FUTILE_RESTARTS = 3


class Recovery:
    def __init__(self, context_tokens: int) -> None:
        self.max_tokens = _FIRST_MAX_TOKENS
        self.prefer_fallback = False
        self.advice = ""
        self.must_compact = False
        self.waited, self.waited_for = 0.0, ""
        self._refusal = ""
        self._context_tokens = context_tokens
        self._discarded: Counter[str | None] = Counter()
        self._first_size = 0
        self._steps = 0
        self._futile = 0

    def observe(self, asked: Asked) -> Stop | None:
        if asked.stop_reason == OUTAGE:  # The client gives up, once its patience has run out.
            self.waited, self.waited_for = self.waited + asked.seconds, asked.problem
            return None
        refusal, self._refusal = self._refusal, ""
        self.advice, self.waited, self.waited_for = "", 0.0, ""
        if asked.stop or asked.fault is Fault.PICTURES:
            return asked.stop
        if asked.whole:
            self._note_size(asked)
            return None
        if asked.fault is Fault.HISTORY or asked.stop_reason == "model_context_window_exceeded":
            return self._overflow(asked.problem)
        if asked.fault:
            reason = StopReason.SETUP if asked.fault is Fault.SETUP else StopReason.MODEL_ERROR
            return Stop(reason=reason, detail=f"{refusal} {asked.problem}".strip())
        if asked.stop_reason == "refusal":
            return self._refused(f"{refusal} {asked.problem or 'The model refused.'}".strip())
        return self._discard(asked)

    def compacted(self) -> None:
        self.must_compact, self._first_size, self._steps = False, 0, 0

    def _note_size(self, asked: Asked) -> None:
        size = asked.charge.tokens if asked.charge else 0
        self._discarded.clear()
        self._first_size = self._first_size or size
        self._steps += 1
        if self._steps >= _WORTHWHILE_STEPS:
            self._futile = 0
            # A conversation that started large must have grown before a restart can shrink it.
            self.must_compact = size > max(self._context_tokens, 1.5 * self._first_size)

    def _overflow(self, problem: str) -> Stop | None:
        self._futile += 1
        if self._futile >= _FUTILE_RESTARTS:
            detail = "The conversation does not fit the model's context, even when compacted."
            return Stop(reason=StopReason.TOKENS, detail=f"{detail} {problem}".strip())
        self.must_compact = True
        return None

    def _refused(self, reasons: str) -> Stop | None:
        """The model that refused would refuse again, so one other is asked."""
        if self.prefer_fallback:
            return Stop(reason=StopReason.MODEL_ERROR, detail=reasons)
        self.prefer_fallback, self._refusal = True, reasons
        return None

    def _discard(self, asked: Asked) -> Stop | None:
        stop_reason = asked.stop_reason
        self._discarded[stop_reason] += 1
        tries = self._discarded[stop_reason]
        if tries >= (_TRIES if stop_reason else _TRIES_AFTER_A_CUT):
            ending = stop_reason or "a cut stream"
            detail = f"{tries} replies in a row could not be used: they ended with {ending}."
            return Stop(reason=StopReason.MODEL_ERROR, detail=f"{detail} {asked.problem}".strip())
        if stop_reason == "max_tokens":
            self.max_tokens = _LARGEST_MAX_TOKENS
            self.advice = "Your last reply was too long, and none of it ran. Take a smaller step."
        elif stop_reason == "invalid_tool_call":
            self.advice = "None of your last reply ran: a call's arguments were not a JSON object."
        return None
