"""This hook records a unittest run under any runner: the standard one, Django's or a script's."""

from __future__ import annotations

import functools
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mergewright_events as events  # type: ignore[import-not-found]

_STATUSES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
_FIXTURE = re.compile(r"(?:setUp|tearDown)(?:Class|Module) \((.*)\)")
_loading: list[Any] = []  # the stream that was opened before the test modules were imported


def install(unittest: Any) -> None:
    for name in ("discover", "loadTestsFromName"):
        setattr(unittest.TestLoader, name, _announced(getattr(unittest.TestLoader, name)))
    call = unittest.BaseTestSuite.__call__

    @functools.wraps(call)
    def recorded_call(suite: Any, result: Any, *args: Any, **options: Any) -> Any:
        if events.nested():
            return call(suite, result, *args, **options)
        stream = _loading.pop() if _loading else events.Stream("unittest")
        recorder = UnittestRecorder(stream, suite, result)
        returned = call(suite, result, *args, **options)
        recorder.end()
        return returned

    unittest.BaseTestSuite.__call__ = recorded_call


def _announced(load: Any) -> Any:
    """An exit while the tests are being imported must show as a run that never ended."""

    @functools.wraps(load)
    def announced_load(*args: Any, **options: Any) -> Any:
        if not _loading and not events.nested():
            _loading.append(events.Stream("unittest"))
        return load(*args, **options)

    return announced_load


class UnittestRecorder:
    def __init__(self, stream: Any, suite: Any, result: Any) -> None:
        self.stream, self.result = stream, result
        self.planned = [(test.id(), _describe(test)) for test in self._narrow(suite)]
        stream.send(planned=[case["id"] for _, case in self.planned])
        stream.begin_testing()
        events.drop_fallback_options()
        result.failfast = suite.failfast = False
        for method in (*_STATUSES, "addSubTest"):
            if hasattr(result, method):
                setattr(
                    result, method, functools.partial(self._add, method, getattr(result, method))
                )

    def end(self) -> None:
        for method in (*_STATUSES, "addSubTest"):
            vars(self.result).pop(method, None)
        failed = not self.result.wasSuccessful()
        self.stream.end(int(failed))
        if failed or not self.planned:
            leave = sys.exit
            sys.exit = lambda status=None: leave(0)

    def _narrow(self, suite: Any) -> Iterator[Any]:
        """Drop the tests that `only` leaves out, and yield the rest."""
        members = getattr(suite, "subsuites", None) or suite._tests  # Django's parallel suite
        kept = []
        for member in members:
            case = None if hasattr(member, "_tests") else _describe(member)
            if case is None:
                yield from self._narrow(member)
            elif events.wanted(case["file"], case["name"], case["id"]):
                yield member
            else:
                self.stream.selected = True
                continue
            kept.append(member)
        members[:] = kept

    def _add(self, method: str, original: Any, test: Any, *details: Any, **options: Any) -> Any:
        detail = details[-1] if details else None
        status = _STATUSES.get(method, "failed")
        message = _text(detail)
        fixture = _FIXTURE.fullmatch(test.id())
        if fixture:
            for dotted, case in self.planned:
                if dotted.startswith(f"{fixture[1]}."):
                    self.stream.case(case, "skipped" if status == "skipped" else "error", message)
        elif method != "addSubTest" or detail is not None:
            case = _describe(test.test_case if type(test).__name__ == "_SubTest" else test)
            unloaded = status == "failed" and not case["name"]
            self.stream.case(case, "error" if unloaded else status, message)
        return original(test, *details, **options)


def _describe(test: Any) -> dict[str, Any]:
    kind = type(test)
    if kind.__module__ == "unittest.loader":  # stands for a module that failed or skipped itself
        file = _module_file(test._testMethodName)
        return {"id": file or test._testMethodName, "file": file, "name": ""}
    if hasattr(test, "_dt_test"):
        file, inner = _relative(test._dt_test.filename), test.id()
        return {"id": f"{file}::{inner}", "file": file, "name": inner.rpartition(".")[2]}
    file = _relative(getattr(sys.modules.get(kind.__module__), "__file__", None))
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    method = test.id()[len(prefix) :] if test.id().startswith(prefix) else test.id()
    return {
        "id": f"{file or kind.__module__}::{kind.__name__}::{method}",
        "file": file,
        "name": getattr(test, "_testMethodName", method),
    }


@functools.lru_cache(maxsize=None)  # noqa: UP033 (functools.cache needs Python 3.9)
def _relative(path: str | None) -> str | None:
    return events.relative(path) if path else None


def _module_file(dotted: str) -> str | None:
    stem = dotted.replace(".", "/")
    # Given a module by name, the loader remembers only the last part of that name.
    named = [arg for arg in sys.argv[1:] if arg.endswith((f".{dotted}", f"/{dotted}.py"))]
    stems = [*(re.sub(r"\.py$", "", arg).replace(".", "/") for arg in named), stem]
    for folder in sys.path:
        for name in (f"{stem}{end}" for stem in stems for end in (".py", "/__init__.py")):
            if Path(folder, name).is_file():
                return _relative(str(Path(folder, name)))
    return None


def _text(detail: Any) -> str:
    if isinstance(detail, tuple):
        return "".join(traceback.format_exception(*detail))
    return str(detail or "")
