"""This hook lets pytest collect once, then forks for each mutant and swaps in its functions."""

from __future__ import annotations

import gc
import os
import select
import signal
import sys
from contextlib import suppress
from functools import lru_cache
from time import monotonic
from types import CodeType, FunctionType
from typing import Any

import mergewright_loading as loading  # type: ignore[import-not-found]

SLOWDOWN = 10
"""A test hangs if it takes this many times its processor time, and `LEAST_HANG` seconds."""
LEAST_HANG = 0.5
SET_UP = 5
"""The seconds that a test gets on top where it runs alone, with no mutant."""
_PLAN = loading.read_plan("mutants.json")
_SOURCES = {path: bytes.fromhex(source) for path, source in _PLAN["sources"].items()}
_exit, _write, _set_timer = os._exit, os.write, signal.setitimer


def _compile(source: bytes, filename: str) -> CodeType:
    return compile(source, filename, "exec", dont_inherit=True)


@lru_cache(maxsize=None)  # noqa: UP033 (Python 3.8)
def _original(path: str, filename: str) -> list[CodeType]:
    return list(loading.code_within(_compile(_SOURCES[path], filename)))


def _live_functions() -> dict[str | None, list[FunctionType]]:
    """By the changed file that they are from."""
    which = lru_cache(maxsize=None)(lambda filename: loading.which(_SOURCES, filename))
    found: dict[str | None, list[FunctionType]] = {}
    for each in gc.get_objects():
        if type(each) is FunctionType:
            found.setdefault(which(each.__code__.co_filename), []).append(each)
    return found


def _swaps(mutant: Any, live: Any) -> list[tuple[FunctionType, CodeType]] | None:
    """None if the functions that are loaded cannot be given the mutant's code."""
    functions = live.get(mutant["path"])
    if not functions:
        return []  # the file is imported later, and is mutated then
    filename = functions[0].__code__.co_filename
    old = _original(mutant["path"], filename)
    new = list(loading.code_within(_compile(bytes.fromhex(mutant["source"]), filename)))
    if len(old) != len(new):
        return None
    changed = {code: new[place] for place, code in enumerate(old) if code != new[place]}
    swaps = [(f, changed[f.__code__]) for f in functions if f.__code__ in changed]
    fits = all(function.__code__.co_freevars == code.co_freevars for function, code in swaps)
    return swaps if swaps and fits else None


def _run(tests: list[tuple[Any, float]], pipe: int) -> None:
    """Write a dot for each test that passes within its limit, and stop at the first that fails."""
    run = sys.modules["_pytest.runner"].runtestprotocol
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    for place, (item, limit) in enumerate(tests, 1):
        _set_timer(signal.ITIMER_PROF, limit)
        reports = run(item, log=False, nextitem=tests[place][0] if place < len(tests) else None)
        if any(report.failed for report in reports):
            item.session._setupstate.teardown_exact(None)
            return
        _write(pipe, b".")


class Fork:
    """Runs tests in a child, until the clock reaches `end`."""

    def __init__(self, tests: list[tuple[Any, float]], end: float, prepare: Any = None) -> None:
        reader, writer = os.pipe()
        child = os.fork()
        if not child:
            try:
                os.setpgid(0, 0)
                if prepare:
                    prepare()
                _run(tests, writer)
            finally:
                _exit(0)
        os.close(writer)
        self.passed, self.ended = 0, False
        while not self.ended and select.select([reader], [], [], max(end - monotonic(), 0))[0]:
            dots = os.read(reader, 65536)
            self.passed, self.ended = self.passed + len(dots), not dots
        for stop in (os.killpg, os.kill):
            with suppress(OSError):
                stop(child, signal.SIGKILL)
        _, status, usage = os.wait4(child, 0)
        os.close(reader)
        self.hung = os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF
        self.seconds = usage.ru_utime + usage.ru_stime


class MutantRunner:
    def __init__(self) -> None:
        self.steady: dict[str, bool] = {}
        """Whether a test passes alone in a fork, with no mutant."""
        self.took: dict[str, float] = _PLAN["took"]
        self.end = 0.0

    def pytest_runtestloop(self, session: Any) -> bool | None:
        if session.config.pluginmanager.has_plugin("dsession"):
            return None  # each worker of xdist comes here too
        self.end = monotonic() + _PLAN["seconds"]
        worker = getattr(session.config, "workerinput", {}).get("workerid", "gw0")
        items = {loading.id_of(item): item for item in session.items}
        gc.unfreeze()  # what a conftest froze would not be listed
        live = _live_functions()
        # Wording a failure would parse the test's whole file, in each fork.
        vars(session.config.option).update(tbstyle="native", showlocals=False)
        gc.freeze()
        for number, mutant in enumerate(_PLAN["mutants"] if worker == "gw0" else ()):
            tests = [test for test in mutant["tests"] if test in items]
            with suppress(SyntaxError):
                if monotonic() >= self.end:
                    loading.send(mutant=number)
                elif tests and (swaps := _swaps(mutant, live)) is not None:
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
            fork = Fork([(items[test], self._limit(test)) for test in tests], end, prepare)
            total += fork.passed
            if fork.passed >= len(tests) or not fork.ended:
                break
            tests = tests[fork.passed :]
            failed, limit = tests[0], self._limit(tests[0])
            if failed not in self.steady:
                # A test that also fails here without the mutant has killed nothing.
                alone = Fork([(items[failed], limit + SET_UP)], self.end + 1)
                self.steady[failed], self.took[failed] = alone.passed == 1, alone.seconds
            # Alone it may need longer than in the suite, where others had set up its fixtures.
            if self.steady[failed] and not (fork.hung and 2 * limit < self._limit(failed)):
                return {"killer": failed}
        return {"passed": total}

    def _limit(self, test: str) -> float:
        return max(SLOWDOWN * self.took.get(test, 0), LEAST_HANG)


loading.join_pytest(MutantRunner)
