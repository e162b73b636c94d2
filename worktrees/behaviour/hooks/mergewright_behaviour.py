"""This hook lets a runner collect once, then forks for each input and reports what was seen.

With no inputs in its plan it makes them, from the arguments that the tests pass.
"""

from __future__ import annotations

import ast
import builtins
import functools
import gc
import importlib
import io
import json
import os
import random
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any

import mergewright_edits as edits  # type: ignore[import-not-found]
import mergewright_loading as loading  # type: ignore[import-not-found]
import mergewright_rewrite as rewrite  # type: ignore[import-not-found]
from mergewright_bounds import forked  # type: ignore[import-not-found]
from mergewright_watcher import Watcher  # type: ignore[import-not-found]

HUNG_SECONDS = 1
"""Of processor time, for one run of one test."""
_PLAN = loading.read_plan("behaviour.json")
_END = monotonic() + float(_PLAN["seconds"])
_SOURCES = {path: bytes.fromhex(source) for path, source in _PLAN["sources"].items()}
_WATCHED = {path: set(lines) for path, lines in _PLAN["watched"].items()}
_TWO = re.compile(r"assert(\w*Equals?|Is|IsNot|(Not)?(In|Regex)|Greater|Less)")
_ONE = re.compile(r"assert(True|False|Is(Not)?None)")
_set_timer = signal.setitimer


@functools.lru_cache(maxsize=None)  # noqa: UP033 (functools.cache needs Python 3.9)
def _changed_file(filename: str) -> Any:
    return loading.which(_SOURCES, filename)


def _watched(code: Any) -> Any:
    path = _changed_file(code.co_filename)
    return path if path and code.co_firstlineno in _WATCHED[path] else None


def _only_look(name: str, count: int) -> Any:
    def look(_: Any, *values: Any, **__: Any) -> None:
        for value in values[:count]:
            getattr(builtins, rewrite.WATCHER).looked_at(name, value)

    look.only_looks = count  # type: ignore[attr-defined]
    return look


def _observe(run: Callable[[], str], change: Any, seed: int) -> dict[str, Any]:
    watcher, printed = Watcher(change, _watched), io.StringIO()
    setattr(builtins, rewrite.WATCHER, watcher)
    os.environ["MERGEWRIGHT_TESTING"] = "1"
    random.seed(seed)
    loaded = set(sys.modules)
    sys.stdout, captured = printed, ""
    sys.settrace(watcher.trace if _PLAN["inputs"] is None else None)
    with suppress(BaseException):
        captured = run()
    _set_timer(signal.ITIMER_PROF, 0)
    sys.settrace(None)
    watcher.record("output", "what is printed", printed.getvalue() + captured)
    passed = watcher.arguments if _PLAN["everywhere"] else watcher.arguments[: watcher.useful]
    found = {"varied": watcher.varied, "seen": watcher.seen, "lines": sorted(watcher.lines)}
    if not change:
        found["modules"] = [name for name in sys.modules if name not in loaded]
        found["patterns"] = [key[1:] for key in getattr(re, "_cache", ()) if key[0] is str]
    return {**found, "stopped": watcher.stopped, "arguments": passed[:60]}


def _warm_up(modules: list[str], patterns: list[Any]) -> None:
    """What a test imports or compiles on first use would be paid for in every fork."""
    for name in modules:
        with suppress(Exception):
            importlib.import_module(name)
    for pattern, flags in patterns:
        with suppress(Exception):
            re.compile(pattern, flags)


def _try(tests: Any, test: str, change: Any, seed: int = 0) -> list[Any]:
    """Returns the arguments that are worth varying."""
    work = functools.partial(_observe, tests[test], change, _PLAN["seed"] + seed)
    found = forked(work, HUNG_SECONDS, min(5 * HUNG_SECONDS, _END - monotonic()))
    found = found or {"arguments": [], "stopped": True}
    arguments: list[Any] = found.pop("arguments")
    _warm_up(found.pop("modules", []), found.pop("patterns", []))
    if monotonic() < _END:
        loading.send(test=test, change=json.dumps(change), **found)
    return arguments


def _changes(test: str, passed: dict[str, list[Any]]) -> Iterator[tuple[str, list[Any]]]:
    def of(key: str, name: str, place: Any, text: str) -> Iterator[tuple[str, list[Any]]]:
        alike = (a[3] for each in passed.values() for a in each if a[1:3] == [name, place])
        others = [ast.literal_eval(other) for other in list(dict.fromkeys(alike))[:3]]
        made = edits.edits(ast.literal_eval(text), _PLAN["constants"], others)
        # Each test starts elsewhere in the list, so that few inputs still try every kind of edit.
        turn = 3 * list(passed).index(test) % (len(made) or 1)
        return ((test, [key, place, edit]) for edit in made[turn:] + made[:turn])

    yield from edits.mixed(*(of(*argument) for argument in passed[test]))


def _explore(tests: Any) -> None:
    start = sum(os.times()[:4])

    def has_time(share: float) -> bool:
        return monotonic() < _END and sum(os.times()[:4]) - start < share * float(_PLAN["effort"])

    passed = {test: _try(tests, test, None) for test in tests if has_time(0.5)}
    inputs = edits.mixed(*(_changes(test, passed) for test in passed))
    for count, (test, change) in enumerate(inputs):
        if count >= _PLAN["most"] or not has_time(1):
            break
        _try(tests, test, change)
    if monotonic() < _END:
        loading.send(finished=True)


def _serve(found: Any) -> None:
    tests = {test: found[test] for test in _PLAN["tests"] if test in found}
    rewrite.rewrite(list(tests), _SOURCES)
    case = getattr(sys.modules.get("unittest"), "TestCase", object)
    for name in dir(case):
        if _TWO.fullmatch(name) or _ONE.fullmatch(name):
            setattr(case, name, _only_look(name, 2 if _TWO.fullmatch(name) else 1))
    gc.freeze()  # or a fork's first collection would copy every page
    if _PLAN["inputs"] is None:
        _explore(tests)
    for seed in range(_PLAN["repeats"]):
        for test, change in _PLAN["inputs"] or ():
            if test in tests and monotonic() < _END:
                _try(tests, test, json.loads(change), seed)


def _run_item(item: Any) -> str:
    """The hooks alone: a report of a failure takes longer to make than most tests take."""
    with suppress(BaseException):
        item.ihook.pytest_runtest_setup(item=item)
        item.ihook.pytest_runtest_call(item=item)
    return "".join(text for _, stream, text in item._report_sections if stream == "stdout")


class BehaviourPlugin:
    def pytest_runtestloop(self, session: Any) -> bool | None:
        if session.config.pluginmanager.has_plugin("dsession"):
            return None  # each worker of xdist comes here too
        if getattr(session.config, "workerinput", {}).get("workerid", "gw0") == "gw0":
            _serve({loading.id_of(i): functools.partial(_run_item, i) for i in session.items})
        return True


def _join_unittest(module: Any) -> None:
    run = module.TestSuite.run

    def members(suite: Any) -> Iterator[Any]:
        for each in suite:
            yield from members(each) if hasattr(each, "_tests") else [each]

    def run_one(test: Any) -> str:
        run(module.TestSuite([test]), sys.modules["unittest"].TestResult())
        return ""

    def serve(suite: Any, result: Any, *args: Any, **options: Any) -> Any:
        if hasattr(builtins, rewrite.WATCHER):
            return run(suite, result, *args, **options)
        describe = sys.modules["mergewright_unittest"]._describe
        _serve({describe(test)["id"]: functools.partial(run_one, test) for test in members(suite)})
        return result

    module.TestSuite.run = serve


loading.join_pytest(BehaviourPlugin)
loading.AfterImport("unittest.suite", _join_unittest)
