"""`InputRunner` runs tests with changed arguments, several to a fork where that is safe."""

from __future__ import annotations

import builtins
import functools
import importlib
import io
import json
import os
import random
import re
import sys
from contextlib import suppress
from time import monotonic, process_time
from typing import Any

import mergewright_loading as loading  # type: ignore[import-not-found]
import mergewright_paths as paths  # type: ignore[import-not-found]
import mergewright_rewrite as rewrite  # type: ignore[import-not-found]
from mergewright_bounds import forked  # type: ignore[import-not-found]
from mergewright_watcher import Watcher  # type: ignore[import-not-found]

HUNG_SECONDS = 1
"""Of processor time, for one run of one test."""
HASTY_SECONDS = 0.3
"""The same, for the first run of a varied test. The repeats tell slow from hung."""
PLAN = loading.read_plan("behaviour.json")
END = monotonic() + float(PLAN["seconds"])
SOURCES = {path: bytes.fromhex(source) for path, source in PLAN["sources"].items()}


def _observe(test: str, run: Any, change: Any, seed: int, outlines: bool) -> dict[str, Any]:
    watcher, printed = Watcher(test, change, PLAN["members"], outlines=outlines), io.StringIO()
    os.environ["MERGEWRIGHT_TESTING"] = "1"
    loaded, start, captured = set(sys.modules if not change else ()), process_time(), ""

    def begin() -> None:
        setattr(builtins, rewrite.WATCHER, watcher)
        random.seed(seed)
        sys.stdout = printed
        paths.ran.clear()

    with suppress(BaseException):
        captured = run(begin)
    watcher.record("output", "what is printed", printed.getvalue() + captured)
    watcher.done = True
    record = {"varied": "; ".join(watcher.varied), "seen": watcher.seen}
    record.update(lines=sorted(watcher.lines), stopped=watcher.stopped)
    calls = watcher.calls if PLAN["everywhere"] else watcher.calls[: watcher.useful]
    found = {"record": record, "calls": calls[-60:], "cost": process_time() - start}
    if not change:
        found["modules"] = [name for name in sys.modules if name not in loaded]
        found["patterns"] = [key[1:] for key in getattr(re, "_cache", ()) if key[0] is str]
    return {**found, "stopped": watcher.stopped}


def _warm_up(modules: list[str], patterns: list[Any]) -> None:
    """What a test imports or compiles on first use would be paid for in every fork."""
    for name in modules:
        with suppress(Exception):
            importlib.import_module(name)
    for pattern, flags in patterns:
        with suppress(Exception):
            re.compile(pattern, flags)


def _differing(*results: Any) -> set[str]:
    first, second = (
        {
            (each["key"], each["outcome"], str(each.get("state")))
            for each in result["record"]["seen"]
        }
        for result in results
    )
    return {each[0] for each in first ^ second}


class InputRunner:
    def __init__(self, tests: dict[str, Any]) -> None:
        self.tests = tests
        self.sent: set[str] = set()
        """The tests whose results as they are written have been reported."""
        self._stateful: set[str] = set()
        self._chancy: dict[str, set[str]] = {}

    def replay(self, inputs: list[tuple[str, Any]]) -> None:
        """Repeats get a fork each, so that a difference never rests on an earlier input."""
        if PLAN["repeats"] > 1:
            for seed in range(PLAN["repeats"]):
                for test, change in inputs:
                    self.send(test, change, self.run([(test, change)], seed)[0])
            return
        batches: dict[str, list[Any]] = {}
        for test, change in inputs:
            batches.setdefault(test, []).extend([change] if change else [])
        for test, changes in batches.items():
            for start in range(0, len(changes), 100):
                self.vary(test, changes[start : start + 100])
        rest = [(test, None) for test in batches if test not in self.sent]
        for seed in (0, 1):  # twice, to tell where chance has a part
            for (test, _), result in zip(rest, self.run(rest, seed)):  # noqa: B905 (Python 3.8)
                self.send(test, None, result)

    def vary(self, test: str, changes: list[Any]) -> Any:
        """The test as it is written runs first and last.

        If those two differ where two fresh runs do not, it keeps state, and gets a fork each time.
        """
        inputs = [(test, change) for change in changes]
        if test not in self._stateful:
            first, *results, last = self.run([(test, None), *inputs, (test, None)])
            if test not in self.sent:
                self.send(test, None, first)
            differing = _differing(first, last)
            if differing and test not in self._chancy:
                (fresh,) = self.run([(test, None)], seed=1)
                self.send(test, None, fresh)
                self._chancy[test] = _differing(first, fresh)
            if differing - self._chancy.get(test, set()):
                self._stateful.add(test)
        if test in self._stateful:
            results = [self.run([each])[0] for each in inputs]
        for change, result in zip(changes, results):  # noqa: B905 (Python 3.8)
            self.send(test, change, result)
        return results

    def run(self, inputs: list[tuple[str, Any]], seed: int = 0, outlines: bool = False) -> Any:
        """In one fork, or in another after each that goes past a bound."""
        jobs = [
            functools.partial(
                _observe, test, self.tests[test], change, PLAN["seed"] + seed, outlines
            )
            for test, change in inputs
        ]
        results: list[Any] = []
        is_hasty = PLAN["repeats"] == 1 and any(change for _, change in inputs)
        seconds = HASTY_SECONDS if is_hasty else HUNG_SECONDS
        while len(results) < len(jobs):
            results += forked(jobs[len(results) :], seconds, END) if in_time() else [None]
        for result in filter(None, results):
            _warm_up(result.pop("modules", []), result.pop("patterns", []))
        died = {"record": {"stopped": True, "seen": [], "lines": []}, "calls": [], "stopped": True}
        return [result or {**died, "cost": HUNG_SECONDS} for result in results]

    def send(self, test: str, change: Any, result: Any) -> None:
        self.sent.update(() if change else [test])
        record = result["record"]
        if change and "varied" not in record:  # It died, and may have done so in changed code.
            record = {**record, "varied": "a call that ends the process", "lines": ["killed"]}
        if in_time():
            loading.send(test=test, change=json.dumps(change), **record)


def in_time() -> bool:
    return monotonic() < END
