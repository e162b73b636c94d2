"""`make_inputs` varies the arguments that tests were seen to pass, by Python's own edits."""

import ast
import json
from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import islice
from random import Random
from typing import NamedTuple

from pydantic import BaseModel, JsonValue

from worktrees.behaviour.hooks import mergewright_edits as edits
from worktrees.behaviour.hooks.mergewright_texts import TextStock
from worktrees.behaviour.probe import UNVARIED, Input, VariationPlan

MAX_VARIED_TESTS = 60
MAX_UNVARIED = 300
MAX_ARGUMENTS = 200
MAX_BORROWED = 4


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


def make_inputs(
    surveyed: Sequence[SurveyedTest], plan: VariationPlan, changed: Set[str]
) -> list[Input]:
    """The tests that reach the change, and as many variations as the plan's effort pays for."""
    tests = _in_order(surveyed, plan, changed)[:MAX_UNVARIED]
    passed = defaultdict[tuple[str, int], list[JsonValue]](list)
    for _, callee, place, value in (argument for test in tests for argument in test.arguments):
        passed[callee, place].append(value)
    strings = [each for values in passed.values() for each in values if isinstance(each, str)]
    stock, chance = TextStock(plan.constants, strings), Random(0)
    by_test = ([(test, each) for each in test.arguments] for test in tests[:MAX_VARIED_TESTS])
    turns = []
    for test, (key, callee, place, value) in islice(edits.mixed(*by_test), MAX_ARGUMENTS):
        alike = [repr(each) for each in passed[callee, place] if type(each) is type(value)]
        borrowed = chance.sample(alike, min(len(alike), MAX_BORROWED))
        turns.append([(test, [key, place, new]) for new in _varied(value, borrowed, stock)])
        stock.shuffles = True
    found, spent = [(each.test, UNVARIED) for each in tests], 0.0
    for test, change in edits.mixed(*turns):
        if len(found) < plan.most and spent + test.seconds <= plan.effort:
            found.append((test.test, json.dumps([*change[:2], ast.literal_eval(change[2])])))
            spent += test.seconds
    return found


def _in_order(
    surveyed: Sequence[SurveyedTest], plan: VariationPlan, changed: Set[str]
) -> list[SurveyedTest]:
    """Proving tests take one turn in three. Of the rest, those with a rare path lead."""
    known = {each.test: each for each in surveyed if each.lines or plan.everywhere}
    by_path = defaultdict(list)
    for test in plan.tests:
        if test in known and test not in plan.proving:
            by_path[known[test].lines].append(known[test])
    paths = sorted(by_path, key=lambda path: -len(path & changed))
    others = list(edits.mixed(*(by_path[path] for path in paths)))
    proving = [known[test] for test in plan.proving if test in known]
    return list(edits.mixed(proving, others[::2], others[1::2]))


def _varied(value: JsonValue, borrowed: list[str], stock: TextStock) -> list[str]:
    """As Python's literals. A function here seldom promises to take an iterator for an array."""
    argument = {"text": repr(value), "literal": True, "iterable": False, "place": 0}
    return list(dict.fromkeys(text for _, text in edits.edits(argument, borrowed, stock)))
