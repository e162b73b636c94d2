"""`Repetition` detects an agent that repeats its tool calls without making progress.

A round is one reply with the results of its calls. It is stale when the same calls have already
given the same results and left the same files. So an edit, or any call not made before, is
progress whatever it prints.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from agents.loop.events import Called
from agents.outcome import Stop, StopReason, Tally

# What differs between two runs of a command that learned nothing new.
_NOISE = re.compile(
    r"\b\d{1,9}(?:\.\d{1,9})? ?(?:[mµ]?s|secs?|seconds?)\b|\b\d\d?:\d\d:\d\d(?:\.\d+)?"
    r"|\b0x[0-9a-f]{6,}|\bpytest-\d+|\bartifact [0-9a-f]+|duration_ms:? [\d.]+"
)
_ROUNDS_AFTER_NUDGE = 2


@dataclass(frozen=True)
class _Pattern:
    rounds: int
    """How many rounds in a row earn the nudge."""
    finding: str
    advice: str


_TALK = _Pattern(
    2,
    "replied without calling a tool",
    "Nobody reads these replies or can answer them. Act through a tool, or close with your result.",
)
_ERROR = _Pattern(
    3,
    "hit the same error again and again",
    "Read the error: the same approach will fail the same way. Use another tool or other input.",
)
_REPEAT = _Pattern(
    2,
    "repeated the same call with the same result",
    "It will not change by itself. Act on what it showed, or test a different idea.",
)
_SEESAW = _Pattern(
    4,
    "alternated between the same two calls",
    "Neither brings anything new. Find the assumption that both rest on, and test that.",
)
_STALE = _Pattern(
    6,
    "changed no file and learned nothing new for several steps",
    "Work out what you still need to know, and get it in a way that you have not tried.",
)


class Repetition:
    """Nudges once when a pattern sets in, and stops the hop if it goes on."""

    def __init__(self, tally: Tally) -> None:
        self.nudge = ""
        self._tally = tally
        self._rounds: list[int] = []
        self._seen: set[int] = set()
        self._actions: set[int] = set()
        self._results: set[int] = set()
        self._error: int | None = None
        self._streaks = dict.fromkeys((_TALK, _ERROR, _REPEAT, _SEESAW, _STALE), 0)

    def forget(self) -> None:
        """After compaction, reading the same things again does not count as repetition."""
        self._seen.clear()

    def observe(self, calls: Sequence[Called]) -> Stop | None:
        actions = [hash((c.tool, json.dumps(c.arguments, sort_keys=True), c.tree)) for c in calls]
        results = [hash((_NOISE.sub("", call.output), call.tree)) for call in calls]
        self._count(actions, results)
        this, error = hash((*actions, *results)), _error_of(calls)
        holds = {
            _TALK: not calls,
            _ERROR: error is not None,
            _REPEAT: bool(calls) and self._rounds[-1:] == [this],
            _SEESAW: self._rounds[-2:-1] == [this] != self._rounds[-1:],
            _STALE: this in self._seen,
        }
        if error != self._error:
            self._streaks[_ERROR], self._error = 0, error
        self._streaks = {p: streak + 1 if holds[p] else 0 for p, streak in self._streaks.items()}
        self._rounds = [*self._rounds[-1:], this]
        self._seen.add(this)
        return self._judge()

    def _count(self, actions: list[int], results: list[int]) -> None:
        self._tally.repeated_actions += sum(action in self._actions for action in actions)
        self._tally.no_information_gain_steps += self._results.issuperset(results)
        self._actions.update(actions)
        self._results.update(results)

    def _judge(self) -> Stop | None:
        pattern = max(self._streaks, key=lambda p: self._streaks[p] - p.rounds)
        past = self._streaks[pattern] - pattern.rounds
        warning = f"You have {pattern.finding}. {pattern.advice} If this goes on you are stopped."
        self.nudge = warning if past == 0 else ""
        if past >= _ROUNDS_AFTER_NUDGE:
            return Stop(reason=StopReason.NO_PROGRESS, detail=f"The agent {pattern.finding}.")
        return None


def _error_of(calls: Sequence[Called]) -> int | None:
    """What a round that only failed has in common with others that failed the same way."""
    if not calls or not all(call.failed for call in calls):
        return None
    return hash(frozenset(_NOISE.sub("", call.output) for call in calls))
