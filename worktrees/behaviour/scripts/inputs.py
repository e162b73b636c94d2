"""`make_inputs` varies the arguments that tests were seen to pass, by Python's own edits."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import BaseModel, JsonValue

from worktrees.behaviour.hooks import mergewright_edits as edits
from worktrees.behaviour.probe import UNVARIED, Input, VariationPlan

MAX_VARIED_TESTS = 60
MAX_UNVARIED = 300
LEADING = 3
"""So many tests are varied whatever lines they run. The proving tests come first."""


class PassedArgument(NamedTuple):
    key: str
    callee: str
    place: int
    value: JsonValue
    """Within it, None stands for whatever JSON cannot hold. The hooks put that back."""


class SurveyedTest(BaseModel, frozen=True, extra="forbid"):
    """What a test did when it ran as it is written."""

    test: str
    lines: frozenset[str]
    arguments: list[PassedArgument]
    seconds: float
    """Of processor time, and of waiting."""


def make_inputs(surveyed: Sequence[SurveyedTest], plan: VariationPlan) -> list[Input]:
    """The tests that reach the change, and as many variations as the plan's effort pays for."""
    order = {test: place for place, test in enumerate(plan.tests)}
    known = {each.test: each for each in surveyed if each.test in order}
    reaching = [each for each in known.values() if each.lines or plan.everywhere]
    reaching.sort(key=lambda each: order[each.test])
    by_path = defaultdict(list)
    for each in reaching[LEADING:]:
        by_path[each.lines].append(each)
    tests = [*reaching[:LEADING], *edits.mixed(*by_path.values())][:MAX_UNVARIED]
    others = defaultdict[tuple[str, int], list[JsonValue]](list)
    for _, callee, place, value in (argument for test in tests for argument in test.arguments):
        if value not in (alike := others[callee, place]) and len(alike) < 3:
            alike.append(value)

    def changes(test: SurveyedTest, turn: int) -> Iterator[tuple[SurveyedTest, str]]:
        def of(argument: PassedArgument, shift: int) -> Iterator[tuple[SurveyedTest, str]]:
            key, callee, place, value = argument
            made = edits.edits(value, plan.constants, others[callee, place])
            # JavaScript's functions seldom promise to take an iterator for an array.
            made = [edit for edit in made if edit[0] == "value"]
            # Each starts elsewhere in its list, so that few inputs still try every kind of edit.
            start = shift % (len(made) or 1)
            for edit in made[start:] + made[:start]:
                yield test, json.dumps([key, place, edits.apply(edit, value)])

        yield from edits.mixed(*(of(each, 3 * turn + n) for n, each in enumerate(test.arguments)))

    found, spent = [(each.test, UNVARIED) for each in tests], 0.0
    varied = (changes(test, turn) for turn, test in enumerate(tests[:MAX_VARIED_TESTS]))
    for test, change in edits.mixed(*varied):
        if len(found) < len(tests) + plan.most and spent + test.seconds <= plan.effort:
            found.append((test.test, change))
            spent += test.seconds
    return found
