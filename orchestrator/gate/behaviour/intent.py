"""`Intent` says which differences the proving tests show, and sorts them all into groups."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from orchestrator.gate.behaviour.differences import Divergence, firsts
from orchestrator.gate.findings import Difference
from worktrees.behaviour.probe import UNVARIED, Observation

_ASPECTS: dict[str, Callable[[str], str]] = {
    "spacing": lambda text: re.sub(r"\s|\\[nrt]", "", text),
    "case": str.casefold,
    "sign": lambda text: re.sub(r"-(?=\d)", "", text),
}


@dataclass(frozen=True)
class DifferenceGroup:
    members: Sequence[Divergence]
    """The best example comes first."""
    shown_by: str | None
    is_asked: bool

    def worded(self) -> Difference:
        return self.members[0].worded(self.shown_by)


class Intent:
    def __init__(
        self, found: Sequence[Divergence], proving: Collection[str], changed: frozenset[str]
    ) -> None:
        self._proving, self._changed = proving, changed
        self._shown = [d for d in found if d.record.test in proving and d.record.change == UNVARIED]

    def groups(self, found: Sequence[Divergence]) -> list[DifferenceGroup]:
        """By shape and by the changed lines that ran. Those that need an answer come first."""
        groups = defaultdict(list)
        for each in firsts(found):
            by = self._shown_by(each)
            way = None if by else (each.new.path & self._changed, _error(each))
            groups[by, not by and self._matters(each), each.shape, way].append(each)
        made = [
            DifferenceGroup(sorted(members, key=_as_example), by, is_asked)
            for (by, is_asked, *_), members in groups.items()
        ]
        # Few are reported, so a second group of one function and shape waits for the others.
        ranked, counts = [], Counter[object]()
        for group in sorted(made, key=lambda group: _as_example(group.members[0])):
            example = group.members[0]
            counts[sort := (example.callee, example.shape, _error(example))] += 1
            rank = bool(group.shown_by), not group.is_asked, example.old.is_error, counts[sort]
            ranked.append(((*rank, not _is_crash(example.new)), group))
        return [group for _, group in sorted(ranked, key=lambda pair: pair[0])]

    def _shown_by(self, each: Divergence) -> str | None:
        """A proving test that, as it is written, differs in this way on these lines."""
        path = each.new.path & self._changed
        alike = [proof for proof in self._shown if _shows(proof, each)]
        known = frozenset[str]().union(*(proof.record.lines for proof in alike))
        nearest = max(alike, key=lambda proof: len(proof.new.path & path), default=None)
        return nearest.record.test if nearest and path <= known else None

    def _matters(self, each: Divergence) -> bool:
        """Beside a proof, a call that already failed costs no caller a result.

        It does matter if the code refused that call on purpose, and no proof lifts a refusal.
        """
        if not self._proving or not each.old.is_error:
            return True
        lifts = any(proof.old.is_error for proof in self._shown)
        return _is_refusal(each.old) and not _is_refusal(each.new) and not lifts


def _as_example(each: Divergence) -> tuple[object, ...]:
    return each.record.change != UNVARIED, *each.size


def _is_refusal(observation: Observation) -> bool:
    """Only an error that came from the project's own `raise` has a message."""
    return observation.is_error and ": " in observation.outcome


def _is_crash(observation: Observation) -> bool:
    return observation.is_error and not _is_refusal(observation)


def _error(each: Divergence) -> str:
    """The class of the new error, or the bound that the call went past."""
    return each.new.outcome.partition(":")[0] if each.new.is_error else ""


def _direction(each: Divergence) -> int:
    """1 if an answer became yes, and -1 if it became no."""
    old, new = (side.lower() for side in each.sides)
    return (new == "true" or old == "false") - (old == "true" or new == "false")


def _confined_to(each: Divergence) -> set[str]:
    """Whether the results differ only in their spacing, their case or their sign."""
    old, new = each.sides
    return {name for name, rest in _ASPECTS.items() if rest(old) == rest(new)}


def _shows(proof: Divergence, other: Divergence) -> bool:
    """A test of a change in spacing does not show one in the words, nor a new yes a new no."""
    if proof.input == other.input:
        return True
    if proof.shape != other.shape or _direction(proof) * _direction(other) < 0:
        return False
    if _is_crash(other.new) and _error(proof) != _error(other):
        return False
    return _confined_to(proof) <= _confined_to(other)
