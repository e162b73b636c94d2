"""`Explorer` makes inputs from what the tests pass, and follows those that take a new path."""

from __future__ import annotations

import ast
import functools
import json
import math
import os
import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import mergewright_edits as edits  # type: ignore[import-not-found]
import mergewright_loading as loading  # type: ignore[import-not-found]
from mergewright_inputs import PLAN, in_time  # type: ignore[import-not-found]
from mergewright_texts import TextStock  # type: ignore[import-not-found]

MAX_TESTS = 100
SURVEY_SHARE = 0.25
"""Of the effort, for running the tests as they are written."""
TURN_SECONDS = 0.08
MAX_TURN = 30
MAX_BORROWED = 4
MAX_FOLLOWED = 20


def most_relevant(tests: list[str]) -> list[str]:
    """The proving tests. Then two whose text has the diff's rarer words for each one in order."""
    wanted = {word.lower() for word in PLAN["words"]}
    texts = {test: f"{test} {_bodies(test.partition('::')[0]).get(_name(test))}" for test in tests}
    words = {test: wanted.intersection(re.findall(r"\w+", texts[test].lower())) for test in tests}
    counts = Counter(word for each in words.values() for word in each)
    cases: Counter[str] = Counter()
    scores = {}
    for test in tests:
        cases[_name(test)] += 1
        rarity = sum(math.log(len(tests) / counts[word]) for word in words[test])
        scores[test] = -rarity / cases[_name(test)] ** 0.5
    best = sorted(tests, key=lambda test: scores[test])
    proving = [test for test in tests if test in PLAN["proving"]]
    return list(dict.fromkeys([*proving, *edits.mixed(best[::2], best[1::2], tests)]))[:MAX_TESTS]


def _name(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2]


@functools.lru_cache(maxsize=None)  # noqa: UP033 (functools.cache needs Python 3.9)
def _bodies(file: str) -> dict[str, str]:
    try:
        text = Path(os.environ["MERGEWRIGHT_ROOT"], file).read_text(errors="replace")
    except OSError:
        return {}
    return dict(re.findall(r"def (test\w*)(.*?)(?=def test|\Z)", text, re.DOTALL))


class Explorer:
    def __init__(self, runner: Any) -> None:
        self._runner, self._start = runner, sum(os.times()[:4])
        self._surveyed: dict[str, Any] = {}
        self._passed: dict[str, dict[Any, dict[str, None]]] = {}
        """For each callee and parameter, the texts of what tests give it."""
        self._chance = random.Random(0)
        self._tried: set[tuple[str, str]] = set()

    def _has_time(self, share: float) -> bool:
        return in_time() and sum(os.times()[:4]) - self._start < share * float(PLAN["effort"])

    def explore(self) -> None:
        self._survey()
        texts = [
            ast.literal_eval(text)
            for parameters in self._passed.values()
            for given in parameters.values()
            for text in given
            if text[0] in "'\"" and text[0] == text[-1] and _is_literal(text)
        ]
        self._stock = TextStock(PLAN["constants"], texts)
        self._take_turns([(test, self._changes(test, [])) for test in self._in_order()])
        for test, result in self._surveyed.items():
            if test not in self._runner.sent:
                self._runner.send(test, None, result)
        if in_time():
            loading.send(finished=True)

    def _survey(self) -> None:
        tests, size = list(self._runner.tests), 4
        while tests and self._has_time(SURVEY_SHARE):
            some, tests = tests[:size], tests[size:]
            results = self._runner.run([(test, None) for test in some], outlines=True)
            self._surveyed.update(zip(some, results))  # noqa: B905 (Python 3.8)
            size = _turn(sum(result["cost"] for result in results) / len(some) / 2)
        for call in (call for result in self._surveyed.values() for call in result["calls"]):
            for given in filter(lambda each: each["text"], call["given"]):
                known = self._passed.setdefault(call["name"], {}).setdefault(given["name"], {})
                known[given["text"]] = None

    def _in_order(self) -> list[str]:
        """Proving tests take one turn in three. Of the rest, those with a rare path lead."""
        paths: Counter[Any] = Counter()
        ranks = {}
        for test, result in self._surveyed.items():
            paths[path := (test in PLAN["proving"], _path(result))] += 1
            ranks[test] = min(paths[path], 3)
        ranked = sorted((t for t in ranks if self._surveyed[t]["calls"]), key=lambda t: ranks[t])
        others = [test for test in ranked if test not in PLAN["proving"]]
        proving = [test for test in ranked if test in PLAN["proving"]]
        return list(edits.mixed(proving, others[::2], others[1::2]))

    def _take_turns(self, queue: list[tuple[str, Iterator[Any]]]) -> None:
        paths = {_path(result) for result in self._surveyed.values()}
        followed = 0
        while queue and self._has_time(1) and len(self._tried) < PLAN["most"]:
            test, source = queue.pop(0)
            if not (changes := list(islice(source, _turn(self._surveyed[test]["cost"])))):
                continue
            self._stock.shuffles = True
            results = self._runner.vary(test, changes)
            self._surveyed[test]["cost"] = sum(each["cost"] for each in results) / len(results)
            for change, result in zip(changes, results):  # noqa: B905
                is_new = _path(result) not in paths and not _failed(result)
                if is_new and len(change) == 1 and followed < MAX_FOLLOWED:
                    followed += 1
                    paths.add(_path(result))
                    queue.insert(4 * followed, (test, self._changes(test, change)))
            # The tests that lead come round again before the last ones have had a turn.
            queue.insert(40, (test, source))

    def _changes(self, test: str, first: list[Any]) -> Iterator[list[Any]]:
        """Each is `first` and one more edit. Most are of calls in the test's own file."""
        calls, home = self._surveyed[test]["calls"], test.partition("::")[0] + ":"
        near = self._of_calls([call for call in calls if call["key"].startswith(home)], first)
        far = self._of_calls([call for call in calls if not call["key"].startswith(home)], first)
        for change in edits.mixed(near, near, near, far):
            if (test, json.dumps(change)) not in self._tried:
                self._tried.add((test, json.dumps(change)))
                yield change

    def _of_calls(self, calls: list[Any], first: list[Any]) -> Any:
        calls = self._chance.sample(calls, len(calls)) if self._stock.shuffles else calls
        steps = [[*first, [c["key"], None, n]] for c in calls for n in c.get("steps", ())]
        arguments: list[Any] = []
        named: list[Any] = []
        other: list[Any] = []
        dropped = []
        for call in calls:
            for given in call["given"]:
                arguments.append(self._of_argument(call, given, first))
                if given["place"] in PLAN["words"] and not first:
                    dropped.append([[call["key"], given["place"], ["omit"]]])
            for name, texts in self._options(call).items():
                made = [[*first, [call["key"], name, ["value", text]]] for text in texts]
                (named if name in PLAN["words"] else other).append(made)
        self._chance.shuffle(other)
        varied = edits.mixed(steps, *arguments)
        leading = edits.mixed(dropped, edits.mixed(*named))
        return edits.mixed(leading, varied, varied, edits.mixed(*other), varied)

    def _of_argument(self, call: Any, given: Any, first: list[Any]) -> Iterator[list[Any]]:
        where = [call["key"], given["place"]]
        if first and first[0][:2] == where:
            edit = first[0][2]
            if edit[0] != "value" or not _is_literal(edit[1]):
                return
            given, first = {**given, "text": edit[1], "literal": True, "iterable": False}, []
        for edit in edits.edits(given, self._borrowed(call, given["name"]), self._stock):
            yield [*first, [*where, edit]]

    def _options(self, call: Any) -> dict[str, list[str]]:
        """For each keyword that this call leaves out: what other tests pass, or a new default."""
        taken = {given["name"] for given in call["given"]}
        names = [name for name in self._passed.get(call["name"], ()) if isinstance(name, str)]
        return {
            name: [*call["options"].get(name, ()), *self._borrowed(call, name)]
            for name in dict.fromkeys([*call["options"], *names])
            if name not in taken
        }

    def _borrowed(self, call: Any, name: Any) -> list[str]:
        known = list(self._passed.get(call["name"], {}).get(name, ()))
        return self._chance.sample(known, min(len(known), MAX_BORROWED))


def _turn(cost: float) -> int:
    return max(3, min(MAX_TURN, int(TURN_SECONDS / max(cost, 1e-4))))


def _path(result: Any) -> frozenset[str]:
    return frozenset(result["record"]["lines"])


def _failed(result: Any) -> bool:
    seen = result["record"]["seen"]
    return not result["record"]["lines"] or any(each.get("is_error") for each in seen)


def _is_literal(text: str) -> bool:
    try:
        return bool(edits.is_plain(ast.literal_eval(text)))
    except (ValueError, SyntaxError):
        return False
