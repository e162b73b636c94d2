"""These functions find where two runs of an input differ, and group the differences."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os.path import commonprefix

from orchestrator.gate.findings import Difference
from worktrees.behaviour.probe import UNVARIED, Input, InputRecord, Observation

MAX_SHOWN = 120
MAX_CALL = 400
_ASPECTS: dict[str, Callable[[str], str]] = {
    "spacing": lambda text: re.sub(r"\s|\\[nrt]", "", text),
    "case": str.casefold,
    "sign": lambda text: re.sub(r"-(?=\d)", "", text),
}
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
    def place(self) -> tuple[str, str, str]:
        return self.record.test, self.new.key, self.part

    @property
    def sides(self) -> tuple[str, str]:
        return _value(self.old, self.part), _value(self.new, self.part)

    @property
    def shape(self) -> tuple[bool, bool]:
        """Whether each side is an error."""
        return self.old.is_error, self.new.is_error

    @property
    def confined_to(self) -> set[str]:
        """Whether the results differ only in their spacing, their case or their sign."""
        old, new = self.sides
        return {name for name, rest in _ASPECTS.items() if rest(old) == rest(new)}

    def shows(self, other: "Divergence") -> bool:
        """A test of a change in spacing, say, does not show one in the words."""
        alike = self.shape == other.shape and self.confined_to <= other.confined_to
        return alike or self.input == other.input

    @property
    def size(self) -> tuple[bool, int, str]:
        """A call that needs no context is the smallest."""
        direct = self.record.varied in self.new.call and not self.part
        text = self.record.varied + self.new.call + "".join(self.sides)
        return not direct, len(text), text


@dataclass(frozen=True)
class DifferenceGroup:
    example: Divergence
    shown_by: str | None

    def worded(self) -> Difference:
        example, varied = self.example, self.example.record.varied
        call, test = example.new.call, example.record.test
        call += f"; {example.part}" if example.part else ""
        if varied not in call:
            call = f"{varied}; {call}"
        call = _one_line(call if len(call) <= MAX_CALL else f"{call[:MAX_CALL]}…")
        before, after = map(_one_line, _clipped(*example.sides))
        intended = self.shown_by is not None
        return Difference(
            call=call, before=before, after=after, intended=intended, test=self.shown_by or test
        )


def _value(observation: Observation, part: str) -> str:
    return observation.state.get(part, "") if part else observation.outcome


def diverge(old: Records, new: Records) -> list[Divergence]:
    """Every observation that differs, but for those that a varied input only repeats."""
    found = [d for key in new if key in old for d in _between(old[key][0], new[key][0])]
    unvaried = {(d.place, d.sides) for d in found if d.record.change == UNVARIED}
    return [d for d in found if d.record.change == UNVARIED or (d.place, d.sides) not in unvaried]


def _between(old: InputRecord, new: InputRecord) -> Iterator[Divergence]:
    before = {each.key: each for each in old.seen} if old.varied == new.varied else {}
    for now in new.seen:
        if was := before.get(now.key):
            parts = ["", *(part for part in now.state if part in was.state)]
            differing = (part for part in parts if _value(was, part) != _value(now, part))
            yield from (Divergence(new, was, now, part) for part in differing)


def repeatable(found: Sequence[Divergence], old: Records, new: Records) -> list[Divergence]:
    """Those that every further run gave again. A place that wavered for one input is dropped."""
    wavering, steady = set(), []
    for each in found:
        again = [
            {_value(o, each.part) for r in runs for o in r.seen if o.key == each.new.key}
            for runs in (old.get(each.input, ()), new.get(each.input, ()))
        ]
        if any(values - {first} for values, first in zip(again, each.sides, strict=True)):
            wavering.add(each.place)
        elif all(again):
            steady.append(each)
    return [each for each in steady if each.place not in wavering]


def firsts(found: Iterable[Divergence]) -> list[Divergence]:
    """For each input, the first outcome that differs, or else the first state."""
    chosen: dict[Input, Divergence] = {}
    for each in sorted(found, key=lambda each: bool(each.part)):
        chosen.setdefault(each.input, each)
    return list(chosen.values())


def group(
    found: Sequence[Divergence], proving: Collection[str], changed: frozenset[str]
) -> list[DifferenceGroup]:
    """By shape and by the changed lines that ran. Those that no test shows come first.

    A group is intended if proving tests, as they are written, show its shape on its lines.
    """
    shown = [d for d in found if d.record.test in proving and d.record.change == UNVARIED]
    groups = defaultdict(list)
    for each in firsts(found):
        path = each.new.path & changed
        alike = [d for d in shown if d.shows(each)]
        known = frozenset[str]().union(*(d.record.lines for d in alike))
        nearest = max(alike, key=lambda d: len(d.new.path & path), default=None)
        by = nearest.record.test if nearest and path <= known else None
        groups[each.shape, by, None if by else path].append(each)
    made = [
        DifferenceGroup(min(members, key=lambda d: (d not in shown, d.size)), by)
        for (_, by, _), members in groups.items()
    ]
    return sorted(made, key=lambda g: (bool(g.shown_by), g.example.old.is_error, g.example.size))


def _clipped(before: str, after: str) -> tuple[str, str]:
    """Long values are shown from just before the place where they part."""
    is_long = max(len(before), len(after)) > MAX_SHOWN
    start = max(len(commonprefix([before, after])) - 30, 0) if is_long else 0  # noqa: RUF071

    def clip(text: str) -> str:
        end = start + MAX_SHOWN
        return "…" * bool(start) + text[start:end] + "…" * (len(text) > end)

    return clip(before), clip(after)


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
