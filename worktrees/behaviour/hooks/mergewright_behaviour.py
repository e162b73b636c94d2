"""This hook lets a runner collect once, then runs inputs in forks and reports what was seen.

With no inputs in its plan it makes them, from the arguments that the tests pass.
"""

from __future__ import annotations

import ast
import builtins
import functools
import gc
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import mergewright_loading as loading  # type: ignore[import-not-found]
import mergewright_paths as paths  # type: ignore[import-not-found]
import mergewright_rewrite as rewrite  # type: ignore[import-not-found]
from mergewright_explorer import Explorer, most_relevant  # type: ignore[import-not-found]
from mergewright_inputs import PLAN, SOURCES, InputRunner  # type: ignore[import-not-found]

_TWO = re.compile(r"assert(\w*Equals?|Is|IsNot|(Not)?(In|Regex)|Greater|Less)")
_ONE = re.compile(r"assert(True|False|Is(Not)?None)")
_OPERATORS = {"Equal": ast.Eq, "NotEqual": ast.NotEq, "In": ast.In, "NotIn": ast.NotIn}
_OPERATORS.update(Less=ast.Lt, LessEqual=ast.LtE, Greater=ast.Gt, GreaterEqual=ast.GtE)
_import = builtins.__import__


def _only_look(name: str, count: int) -> Any:
    def look(_: Any, *values: Any, **__: Any) -> None:
        for value in values[:count]:
            getattr(builtins, rewrite.WATCHER).looked_at(name, value)

    vars(look).update(only_looks=count, compares=_OPERATORS.get(name[len("assert") :]))
    return look


class Absent(BaseException):
    """It stands for a name that only the other source has, and ends a test that calls it."""

    def __init__(self, *_: Any, **__: Any) -> None:
        raise NameError


def _import_for_tests(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    """A test file that imports a new name still has tests that the old source can run."""
    new = [each for each in fromlist or () if each in PLAN["words"]]
    module = _import(name, globals, locals, fromlist, level)
    is_test = new and rewrite.is_test_side(str((globals or {}).get("__file__")))
    if not is_test or all(hasattr(module, each) for each in new):
        return module
    return SimpleNamespace(**{each: getattr(module, each, Absent) for each in fromlist})


def _serve(found: Any) -> None:
    builtins.__import__ = _import
    sys.settrace(None)  # the project's own coverage tool has nothing to learn here
    names = [test for test in PLAN["tests"] if test in found]
    tests = {t: found[t] for t in (most_relevant(names) if PLAN["inputs"] is None else names)}
    rewrite.rewrite(list(tests), SOURCES)
    case = getattr(sys.modules.get("unittest"), "TestCase", object)
    for name in dir(case):
        if _TWO.fullmatch(name) or _ONE.fullmatch(name):
            setattr(case, name, _only_look(name, 2 if _TWO.fullmatch(name) else 1))
    gc.freeze()  # or a fork's first collection would copy every page
    runner = InputRunner(tests)
    if PLAN["inputs"] is None:
        Explorer(runner).explore()
    else:
        runner.replay([(t, json.loads(change)) for t, change in PLAN["inputs"] if t in tests])


class BehaviourPlugin:
    tear_down: Any = None

    def pytest_runtestloop(self, session: Any) -> bool | None:
        if session.config.pluginmanager.has_plugin("dsession"):
            return None  # each worker of xdist comes here too
        if getattr(session.config, "workerinput", {}).get("workerid", "gw0") == "gw0":
            _serve({loading.id_of(i): functools.partial(self._run, i) for i in session.items})
        return True

    def _run(self, item: Any, begin: Any) -> str:
        """The hooks alone: a report of a failure takes longer to make than most tests take."""
        if self.tear_down:
            with suppress(BaseException):
                self.tear_down(nextitem=item.parent)
        hooks, item._report_sections = item.ihook, []
        self.tear_down = functools.partial(hooks.pytest_runtest_teardown, item=item)
        begin()
        with suppress(BaseException):
            getattr(item, "_initrequest", int)()
            hooks.pytest_runtest_setup(item=item)
            hooks.pytest_runtest_call(item=item)
        return "".join(text for _, stream, text in item._report_sections if stream == "stdout")


def _join_unittest(module: Any) -> None:
    run = module.TestSuite.run

    def members(suite: Any) -> Iterator[Any]:
        for each in suite:
            yield from members(each) if hasattr(each, "_tests") else [each]

    def run_one(test: Any, begin: Any) -> str:
        begin()
        run(module.TestSuite([test]), sys.modules["unittest"].TestResult())
        return ""

    def serve(suite: Any, result: Any, *args: Any, **options: Any) -> Any:
        if hasattr(builtins, rewrite.WATCHER):
            return run(suite, result, *args, **options)
        describe = sys.modules["mergewright_unittest"]._describe
        _serve({describe(test)["id"]: functools.partial(run_one, test) for test in members(suite)})
        return result

    module.TestSuite.run = serve


if PLAN["inputs"] is None:
    paths.watch(SOURCES, PLAN["watched"])
builtins.__import__ = _import_for_tests
loading.join_pytest(BehaviourPlugin)
loading.AfterImport("unittest.suite", _join_unittest)
