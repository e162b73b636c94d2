"""These functions find where two runs of an input differ, and word the difference."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os.path import commonprefix

from orchestrator.gate.findings import Difference
from orchestrator.secrets.redaction import redact
from worktrees.behaviour.probe import UNVARIED, Input, InputRecord, Observation

MAX_SHOWN = 120
MAX_CALL = 400
_CUT = re.compile(r"(.{1000,}…) \([0-9a-f]+\)", re.DOTALL)
"""The hooks send only the start of a long value, with a checksum of the whole."""
HUNG = "does not finish"
Records = Mapping[Input, Sequence[InputRecord]]


@dataclass(frozen=True)
class Divergence:
    record: InputRecord
    old: Observation
    new: Observation
    part: str
    """The argument or attribute that differs. Empty for the outcome itself."""

    @property
    def input(self) -> Input:
        return self.record.test, self.record.change

    @property
    def place(self) -> tuple[str, str, str, bool]:
        """A value that is left to chance can still turn into an error for good."""
        return self.record.test, self.new.key, self.part, self.is_flip

    @property
    def is_flip(self) -> bool:
        return self.old.is_error != self.new.is_error

    def essence(self, observation: Observation) -> str:
        """What another run must give again."""
        return "" if self.is_flip and not observation.is_error else _value(observation, self.part)

    def given_in(self, records: Records) -> set[str]:
        """What these further runs gave in its place."""
        runs = records.get(self.input, ())
        return {self.essence(o) for run in runs for o in run.seen if o.key == self.new.key}

    @property
    def sides(self) -> tuple[str, str]:
        return _value(self.old, self.part), _value(self.new, self.part)

    @property
    def shape(self) -> tuple[bool, bool]:
        """Whether each side is an error."""
        return self.old.is_error, self.new.is_error

    @property
    def callee(self) -> str:
        return self.record.varied.partition("(")[0]

    @property
    def size(self) -> tuple[bool, int, str]:
        """A call that needs no context is the smallest."""
        direct = self.record.varied in self.new.call and not self.part
        text = self.record.varied + self.new.call + "".join(self.sides)
        return not direct, len(text), text

    def worded(self, shown_by: str | None) -> Difference:
        call = self.new.call + (f"; {self.part}" if self.part else "")
        call = call if self.record.varied in call else f"{self.record.varied}; {call}"
        call, *sides = map(redact, (call, *self.sides))  # half a secret would not be known
        call = _one_line(call if len(call) <= MAX_CALL else f"{call[:MAX_CALL]}…")
        before, after = map(_one_line, _clipped(*sides))
        test = shown_by or self.record.test
        return Difference(call=call, before=before, after=after, intended=bool(shown_by), test=test)


def _value(observation: Observation, part: str) -> str:
    return observation.state.get(part, "") if part else observation.outcome


def diverge(old: Records, new: Records) -> list[Divergence]:
    """Every observation that differs, but for those that a varied input only repeats."""
    found = [d for key in new if key in old for d in _between(old[key][0], new[key][0])]
    unvaried = {(d.place, d.sides) for d in found if d.record.change == UNVARIED}
    return [d for d in found if d.record.change == UNVARIED or (d.place, d.sides) not in unvaried]


def without_chance(found: Sequence[Divergence], *sides: Records) -> list[Divergence]:
    """Less those at a place that gave two answers on one side, where an input ran twice."""
    twice = (runs for side in sides for runs in side.values() if len(runs) > 1)
    wavering = {each.place for runs in twice for each in _between(runs[0], runs[1])}
    return [each for each in found if each.place not in wavering]


def _between(old: InputRecord, new: InputRecord) -> Iterator[Divergence]:
    before = {each.key: each for each in old.seen} if old.varied == new.varied else {}
    for now in new.seen:
        if was := before.get(now.key):
            parts = ["", *(part for part in now.state if part in was.state)]
            differing = (part for part in parts if _value(was, part) != _value(now, part))
            yield from (Divergence(new, was, now, part) for part in differing)


def repeatable(
    found: Sequence[Divergence], old: Records, new: Records
) -> tuple[list[Divergence], list[Divergence]]:
    """Those that every further run gave again, and those that were not run again.

    A place that wavered for one input is dropped from both.
    """
    wavering, steady, untried = set(), [], []
    for each in found:
        again = [each.given_in(old), each.given_in(new)]
        first = map(each.essence, (each.old, each.new))
        if any(values - {value} for values, value in zip(again, first, strict=True)):
            # The first run had less time, so a slow call says nothing about its place.
            wavering.update([] if HUNG in each.sides else [each.place])
        elif all(again):
            steady.append(each)
        elif each.input not in old or each.input not in new:
            untried.append(each)
    return (
        [each for each in steady if each.place not in wavering],
        [each for each in untried if each.place not in wavering],
    )


def newly_unsteady(found: Sequence[Divergence], old: Records, new: Records) -> Divergence | None:
    """One at a place that only the new source leaves to chance, and never with the old result.

    After one tick of a clock, the new source would give the old result again.
    """
    timely = [each for each in found if HUNG not in each.sides]
    was = {each.place for each in timely if each.given_in(old) - {each.essence(each.old)}}
    now = {each.place for each in timely if each.given_in(new) - {each.essence(each.new)}}
    for each in timely:
        before, after = each.given_in(old), each.given_in(new)
        if each.place in now - was and before and after and before.isdisjoint(after):
            return each
    return None


def firsts(found: Iterable[Divergence]) -> list[Divergence]:
    """For each input, the first outcome that differs, or else the first state."""
    chosen: dict[Input, Divergence] = {}
    for each in sorted(found, key=lambda each: bool(each.part)):
        chosen.setdefault(each.input, each)
    return list(chosen.values())


def _clipped(before: str, after: str) -> tuple[str, str]:
    """Long values are shown from just before the place where they part."""
    if (cut := _CUT.fullmatch(before)) and after.startswith(cut[1]):
        return "a long value", f"one that differs after its first {len(cut[1]) - 1:,} characters"
    is_long = max(len(before), len(after)) > MAX_SHOWN
    start = max(len(commonprefix([before, after])) - 30, 0) if is_long else 0  # noqa: RUF071

    def clip(text: str) -> str:
        end = start + MAX_SHOWN
        return "…" * bool(start) + text[start:end] + "…" * (len(text) > end)

    return clip(before), clip(after)


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
