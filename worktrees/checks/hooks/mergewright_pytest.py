"""This plugin records a pytest run, in any version of pytest and in each xdist worker."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mergewright_events as events  # type: ignore[import-not-found]
from pluggy import HookimplMarker

hook = HookimplMarker("pytest")
_TESTS_FAILED, _NO_TESTS = 1, 5
_DELIBERATE = {"Skipped", "XFailed", "SkipTest", "Exit", "KeyboardInterrupt"}


def install(config_module: Any) -> None:
    get_config = config_module.get_config
    events.drop_fallback_options()

    def get_recorded_config(*args: Any, **options: Any) -> Any:
        config = get_config(*args, **options)
        if not events.nested():
            config.pluginmanager.register(PytestRecorder())  # nameless, so `-p no:` cannot block it
        return config

    config_module.get_config = get_recorded_config


class Witness:
    """Sees what a test raises before any other plugin can hide it."""

    def __init__(self) -> None:
        self.raised: dict[str, str] = {}
        self.called: set[str] = set()

    @hook(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: Any) -> Iterator[None]:
        self.raised.pop(item.nodeid, None)  # a rerun starts afresh
        self.called.discard(item.nodeid)
        self._see(item, (yield))

    @hook(hookwrapper=True, trylast=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> Iterator[None]:
        self._see(pyfuncitem, (yield))

    @hook(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        self.called.add(item.nodeid)
        self._see(item, (yield))

    def _see(self, item: Any, outcome: Any) -> None:
        # pytest keeps what a unittest.TestCase raised on the item.
        errors = [info.value for info in getattr(item, "_excinfo", None) or ()]
        errors += outcome.excinfo[1:2] if outcome.excinfo else ()
        for error in errors:
            kinds = {kind.__name__ for kind in type(error).__mro__}
            if not kinds & _DELIBERATE and not item.get_closest_marker("xfail"):
                lines = traceback.format_exception_only(type(error), error)
                self.raised[item.nodeid] = "".join(lines)


class Narrower:
    """Saves collecting what the selection leaves out. One hook's argument changed in pytest 7."""

    def __init__(self, stream: Any) -> None:
        if int(sys.modules["_pytest"].__version__.split(".")[0]) >= 7:
            self.pytest_ignore_collect: Any = lambda collection_path: self._skip(collection_path)
        else:
            self.pytest_ignore_collect = lambda path: self._skip(Path(str(path)))
        self._stream = stream

    @hook(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: Any) -> list[Any] | None:
        if events.wanted_name(name) or isinstance(obj, type):
            return None
        if not collector.istestfunction(obj, name):
            return None
        self._stream.selected = True
        return []

    def _skip(self, path: Path) -> bool | None:
        if path.suffix != ".py" or path.name == "__init__.py":
            return None
        if events.wanted(events.relative(path)):
            return None
        self._stream.selected = True
        return True


class PytestRecorder:
    def __init__(self) -> None:
        self.stream: Any = None
        self.witness = Witness()
        self.cases: dict[str, dict[str, Any]] = {}
        self.files: dict[Any, str] = {}
        self.root = Path.cwd()
        self.failures = 0

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        asked = vars(early_config.known_args_namespace)
        if any(map(asked.get, ("version", "help", "markers", "collectonly", "showfixtures"))):
            early_config.pluginmanager.unregister(self)
            yield
            return
        self.stream = events.Stream("pytest")
        outcome: Any = yield
        error = outcome.excinfo[1] if outcome.excinfo else None
        if hasattr(error, "path"):
            file = events.relative(error.path)  # type: ignore[union-attr]
            self.stream.case({"id": file, "file": file}, "error", str(error))

    @hook(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        self.stream = self.stream or events.Stream("pytest")
        self.root = Path(str(getattr(config, "rootpath", None) or config.rootdir))
        vars(config.option).update(
            maxfail=0, continue_on_collection_errors=True, lf=False, stepwise=False, testmon=False
        )
        config.pluginmanager.register(Narrower(self.stream))
        coverage = config.pluginmanager.get_plugin("_cov")
        if coverage and events.NARROWING:  # A few tests cannot reach the whole suite's floor.
            coverage.options.cov_fail_under = 0

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: Any) -> Iterator[None]:
        if not session.config.pluginmanager.has_plugin("dsession"):  # xdist starts its workers
            self.stream.begin_testing()
        yield

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        outcome: Any = yield
        if outcome.excinfo or outcome.get_result().passed:
            return
        report, case = outcome.get_result(), self._describe(collector)
        if events.wanted(case["file"]) or not case["file"].endswith(".py"):
            status = "skipped" if report.skipped else "error"
            self.stream.case({**case, "name": ""}, status, _text(report))

    @hook(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        cases = ((item, self._describe(item)) for item in items)
        kept = [item for item, c in cases if events.wanted(c["file"], c["name"], c["id"])]
        self.stream.selected |= len(kept) < len(items)
        items[:] = kept

    @hook(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        self.cases = {item.nodeid: self._describe(item) for item in session.items}
        self.stream.send(planned=[case["id"] for case in self.cases.values()])
        # Registered after every conftest, which makes its wrappers the innermost.
        if not session.config.pluginmanager.is_registered(self.witness):
            session.config.pluginmanager.register(self.witness)

    @hook(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        self.failures += report.failed
        case = self.cases.get(report.nodeid)
        if case is None:  # xdist's controller adds only what a worker did not live to say
            if report.when == "???":
                path, _, inner = report.nodeid.partition("::")
                self.stream.case(self._case(self.root / path, inner), "failed", _text(report))
            return
        if report.outcome == "rerun":
            self.witness.raised.pop(report.nodeid, None)
            self.stream.send(retried=case["id"])
            return
        if report.when == "setup" and report.passed and report.nodeid in self.witness.called:
            return  # A plugin that reruns tests reports their set-up only after their call.
        raised = self.witness.raised.pop(report.nodeid, None)
        if report.failed:
            self.stream.case(case, "failed" if report.when == "call" else "error", _text(report))
        elif raised is not None:
            message = f"A hook reported this test as {report.outcome}, but it raised {raised}"
            self.stream.case(case, "failed", message, rewritten=True)
        elif report.skipped:
            self.stream.case(case, "skipped", getattr(report, "wasxfail", "") or _text(report))
        elif report.when == "call" and not hasattr(report, "context"):  # not a subtest
            self.stream.case(case, "passed")

    def pytest_collectreport(self, report: Any) -> None:
        self.failures += report.failed

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self.stream.send(problem=f"pytest was stopped early: {str(excinfo.value)[:200]}")

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.stream.send(problem=f"pytest broke down: {str(excinfo.value)[:200]}")

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> Iterator[None]:
        yield
        status = int(session.exitstatus)
        if status not in (0, _TESTS_FAILED, _NO_TESTS):
            self.stream.send(problem=f"pytest could not run the tests (exit status {status}).")
        elif not hasattr(session.config, "workerinput"):
            session.exitstatus = 0
            if session.testsfailed > self.failures:  # as pytest-cov marks too little coverage
                self.stream.send(failed_otherwise=True)
        self.stream.end(0 if status == _NO_TESTS else status)

    def _describe(self, node: Any) -> dict[str, Any]:
        path = getattr(node, "path", None) or node.fspath
        return self._case(path, node.nodeid.partition("::")[2])

    def _case(self, path: Any, inner: str) -> dict[str, Any]:
        if path not in self.files:
            self.files[path] = events.relative(path)
        file = self.files[path]
        name = inner.partition("[")[0].rpartition("::")[2]
        return {"id": f"{file}::{inner}" if inner else file, "file": file, "name": name}


def _text(report: Any) -> str:
    return str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext)
