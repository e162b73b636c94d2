"""This hook lets pytest collect once, then forks for each mutant and swaps in its functions."""

from __future__ import annotations

import gc
import os
import select
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from time import monotonic
from types import CodeType, FunctionType
from typing import Any

import mergewright_loading as loading  # type: ignore[import-not-found]

HUNG_SECONDS = 2
"""Of processor time in one test. It is a kill only if the test needs under a quarter of that."""
_PLAN = loading.read_plan("mutants.json")
_SOURCES = {path: bytes.fromhex(source) for path, source in _PLAN["sources"].items()}
_exit, _write, _set_timer = os._exit, os.write, signal.setitimer


def _compile(source: bytes, filename: str) -> CodeType:
    return compile(source, filename, "exec", dont_inherit=True)


def _within(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _within(constant)


def _swaps(mutant: Any, live: list[FunctionType]) -> list[tuple[FunctionType, CodeType]] | None:
    """None if the functions that are loaded cannot be given the mutant's code."""
    functions = [
        f for f in live if loading.which(_SOURCES, f.__code__.co_filename) == mutant["path"]
    ]
    if not functions:
        return []  # the file is imported later, and is mutated then
    filename = functions[0].__code__.co_filename
    old = list(_within(_compile(_SOURCES[mutant["path"]], filename)))
    new = list(_within(_compile(bytes.fromhex(mutant["source"]), filename)))
    if len(old) != len(new):
        return None
    changed = {code: new[place] for place, code in enumerate(old) if code != new[place]}
    swaps = [(f, changed[f.__code__]) for f in functions if f.__code__ in changed]
    fits = all(function.__code__.co_freevars == code.co_freevars for function, code in swaps)
    return swaps if swaps and fits else None


def _run(items: list[Any], pipe: int, limit: float) -> None:
    """Write a dot for each test that passes, and stop at the first that does not."""
    run = sys.modules["_pytest.runner"].runtestprotocol
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    for place, item in enumerate(items, 1):
        _set_timer(signal.ITIMER_PROF, limit)
        reports = run(item, log=False, nextitem=items[place] if place < len(items) else None)
        if any(report.failed for report in reports):
            item.session._setupstate.teardown_exact(None)
            return
        _write(pipe, b".")


def _forked(items: list[Any], limit: float, end: float, prepare: Any = None) -> tuple[int, bool]:
    """How many tests passed, and whether the run ended in time."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.setpgid(0, 0)
            if prepare:
                prepare()
            _run(items, writer, limit)
        finally:
            _exit(0)
    os.close(writer)
    passed, ended = 0, False
    while not ended and select.select([reader], [], [], max(end - monotonic(), 0))[0]:
        dots = os.read(reader, 65536)
        passed, ended = passed + len(dots), not dots
    for stop in (os.killpg, os.kill):
        with suppress(OSError):
            stop(child, signal.SIGKILL)
    os.waitpid(child, 0)
    os.close(reader)
    return passed, ended


class MutantRunner:
    def __init__(self) -> None:
        self.steady: dict[str, bool] = {}
        self.end = 0.0

    def pytest_runtestloop(self, session: Any) -> bool | None:
        if session.config.pluginmanager.has_plugin("dsession"):
            return None  # each worker of xdist comes here too
        self.end = monotonic() + _PLAN["seconds"]
        worker = getattr(session.config, "workerinput", {}).get("workerid", "gw0")
        items = {loading.id_of(item): item for item in session.items}
        names = {path.rpartition("/")[2] for path in _SOURCES}
        functions = (each for each in gc.get_objects() if type(each) is FunctionType)
        live = [f for f in functions if f.__code__.co_filename.rpartition("/")[2] in names]
        for number, mutant in enumerate(_PLAN["mutants"] if worker == "gw0" else ()):
            tests = [test for test in mutant["tests"] if test in items]
            with suppress(SyntaxError):
                if tests and (swaps := _swaps(mutant, live)) is not None:
                    loading.send(mutant=number, **self._try(mutant, swaps, tests, items))
        return True

    def _try(self, mutant: Any, swaps: Any, tests: list[str], items: Any) -> dict[str, Any]:
        def mutated(filename: str) -> CodeType | None:
            is_it = loading.which(_SOURCES, filename) == mutant["path"]
            return _compile(bytes.fromhex(mutant["source"]), filename) if is_it else None

        def prepare() -> None:
            loading.replace_code(mutated)
            for function, code in swaps:
                function.__code__ = code

        total, end = 0, min(self.end, monotonic() + _PLAN["seconds"] / 2)
        while monotonic() < end and (tests := [t for t in tests if self.steady.get(t, True)]):
            passed, ended = _forked([items[test] for test in tests], HUNG_SECONDS, end, prepare)
            total += passed
            if passed >= len(tests) or not ended:
                break
            # A test that also fails here without the mutant has killed nothing.
            failed, tests = tests[passed], tests[passed + 1 :]
            if failed not in self.steady:
                self.steady[failed] = (
                    _forked([items[failed]], HUNG_SECONDS / 4, self.end + 1)[0] == 1
                )
            if self.steady[failed]:
                return {"killer": failed}
        return {"passed": total}


loading.join_pytest(MutantRunner)
