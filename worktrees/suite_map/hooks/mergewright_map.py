"""This hook records which tests call each function of the project, and which open its files."""

from __future__ import annotations

import ast
import atexit
import builtins
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from typing import Any

import mergewright_counting as counting  # type: ignore[import-not-found]
import mergewright_loading as loading  # type: ignore[import-not-found]

PROCESS = ""
"""The place that a test reaches by starting a process."""
_ROOT = os.environ["MERGEWRIGHT_ROOT"]
_FILES = set(loading.read_plan("files.json"))
_SPAWNS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork"}
_ENTRIES = 50
"""Of one keeper in one test. After that, only a function's first call is looked into."""
_abspath, _fsdecode, _getframe = os.path.abspath, os.fsdecode, sys._getframe


class Reached(dict):  # type: ignore[type-arg]
    """Looking a place up counts it. It stays here for as long as that could show nothing new."""

    def __init__(self) -> None:
        self.in_child = "MERGEWRIGHT_TESTING" in os.environ
        self.owners: list[str] = []
        """The test, and the fixtures that it is setting up. An empty one serves every file."""
        self.fresh: list[str] = []
        self.hits: set[str] = set()
        self.lasting: set[str] = set()
        self.keepers: dict[str, dict[tuple[str, int], tuple[str, tuple[int, ...]]]] = {}
        """By file, name and line, since a code object is slow to hash."""
        self.done: list[str] = []
        self.spans: dict[str, list[int]] = {}

    def __missing__(self, place: str) -> bool:
        self[place] = True
        if cause := self._cause():
            self.settle(place, cause)
        else:
            self.fresh.append(place)
            self.hits.add(place)
        return True

    def _cause(self) -> str:
        """Why this call may matter to tests that do not make it."""
        if self.in_child:
            return "subprocess"
        if not self.owners:
            return "import"
        frame: Any = _getframe()
        while frame := frame.f_back:
            keeper = self.keepers.get(frame.f_code.co_filename)
            found = keeper and keeper.get((frame.f_code.co_name, frame.f_code.co_firstlineno))
            if found and frame.f_lineno not in found[1]:
                return found[0]
        return "" if all(self.owners) else "fixture"

    def settle(self, place: str, cause: str) -> None:
        if place not in self.lasting:
            self.lasting.add(place)
            loading.send(lasting={place: cause})

    def look_again(self) -> None:
        fresh, self.fresh = self.fresh, []
        for place in fresh:
            self.pop(place, None)

    def enter(self, owner: str) -> None:
        self._close()
        self.owners.append(owner)

    def leave(self) -> None:
        self._close()
        self.owners.pop()

    def _close(self) -> None:
        hits, self.hits = self.hits, set()
        self.look_again()
        KEEPERS.reset()
        if not self.owners:
            return
        number = len(self.done)
        self.done.append(self.owners[-1])
        for place in list(hits):
            spans = self.spans.setdefault(place, [])
            if spans and spans[-1] == number:
                spans[-1] += 1
            else:
                spans += (number, number + 1)

    @contextmanager
    def during(self, owner: str) -> Iterator[None]:
        self.enter(owner)
        try:
            yield
        finally:
            self.leave()

    def send(self) -> None:
        if self.done and not self.in_child:
            loading.send(owners=self.done, spans=self.spans)
            self.done, self.spans = [], {}

    def after_fork(self) -> None:
        self.in_child = True
        self.look_again()


class Keepers(dict):  # type: ignore[type-arg]
    """Looking one up says that it was entered. A module's own code is a keeper too."""

    def __init__(self) -> None:
        self.entries: dict[Any, int] = {}

    def __missing__(self, key: tuple[str, bool, tuple[int, ...]]) -> bool:
        place, in_closure, passing_on = key
        self.entries[key] = count = self.entries.get(key, 0) + 1
        if count >= _ENTRIES:
            self[key] = True
        if in_closure and place not in REACHED.lasting:
            return True  # The closure is this test's own.
        frame, cause = _getframe(1), "import" if place.endswith("::") else "cache"
        REACHED.settle(place, cause)
        if cause == "cache" or frame.f_globals.get("__name__") != "__main__":
            code = frame.f_code
            known = REACHED.keepers.setdefault(code.co_filename, {})
            known[code.co_name, code.co_firstlineno] = cause, passing_on
            REACHED.look_again()
        return True

    def reset(self) -> None:
        self.clear()
        self.entries.clear()


REACHED, KEEPERS = Reached(), Keepers()


def _own_path(filename: str) -> str | None:
    """The project's file that this is, or that it is an installed copy of."""
    path = os.path.realpath(filename)
    if path.startswith(f"{_ROOT}/") and path[len(_ROOT) + 1 :] in _FILES:
        return path[len(_ROOT) + 1 :]
    tail = path.partition("-packages/")[2]
    for twin in _FILES.intersection((tail, f"src/{tail}", f"lib/{tail}")):
        if _read(f"{_ROOT}/{twin}") == _read(path):
            return str(twin)
    return None


def _read(filename: str) -> bytes:
    return SourceFileLoader("", filename).get_data(filename)


def _compiled(filename: str) -> Any:
    if path := _own_path(filename):
        tree = ast.parse(_read(filename), filename)
        counting.instrument(tree, path)
        return compile(tree, filename, "exec", dont_inherit=True)
    return None


def _join_rewriting(module: Any) -> None:
    """pytest compiles tests, conftests and plugins by itself."""
    rewrite = module.rewrite_asserts

    def count_and_rewrite(tree: Any, *args: Any, **options: Any) -> None:
        if len(args) > 1 and isinstance(args[1], str) and (path := _own_path(args[1])):
            counting.instrument(tree, path)
        rewrite(tree, *args, **options)

    module.rewrite_asserts = count_and_rewrite


def _audit(event: str, args: Any) -> None:
    if event in _SPAWNS and REACHED.owners:
        REACHED.hits.add(PROCESS)
    elif event == "open" and isinstance(args[0], (str, bytes, os.PathLike)):
        try:
            path = _abspath(_fsdecode(args[0])).partition(f"{_ROOT}/")[2]
        except OSError:  # A test has removed the current folder.
            return
        if path in _FILES and not path.endswith(".py"):
            REACHED[path]
        elif path in _FILES and REACHED.owners:
            REACHED.hits.add(path)


def _pytest_plugin() -> Any:
    from pluggy import HookimplMarker

    hook = HookimplMarker("pytest")
    spawning: set[str] = set()

    class Plugin:
        @hook(hookwrapper=True, tryfirst=True)
        def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
            with REACHED.during(loading.id_of(item)):
                yield
                if not spawning.isdisjoint(getattr(item, "fixturenames", ())):
                    REACHED.hits.add(PROCESS)

        @hook(hookwrapper=True, tryfirst=True)
        def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Iterator[None]:
            if fixturedef.scope == "function":
                yield
                return
            is_local = fixturedef.scope in ("class", "module")
            owner = loading.id_of(request.node).partition("::")[0] if is_local else ""
            # Finalizers run last first, so these two enclose the fixture's own.
            fixturedef.addfinalizer(REACHED.leave)
            with REACHED.during(owner):
                yield
                if PROCESS in REACHED.hits:
                    spawning.add(fixturedef.argname)
            fixturedef.addfinalizer(lambda: REACHED.enter(owner))

        @hook(trylast=True)
        def pytest_sessionfinish(self) -> None:
            REACHED.send()

    return Plugin()


def _join_unittest(module: Any) -> None:
    call = module.TestCase.__call__

    def counted_call(test: Any, *args: Any, **options: Any) -> Any:
        recorder = sys.modules.get("mergewright_unittest")
        if REACHED.owners or not recorder:
            return call(test, *args, **options)
        with REACHED.during(recorder._describe(test)["id"]):
            return call(test, *args, **options)

    module.TestCase.__call__ = counted_call


setattr(builtins, counting.COUNTERS, REACHED)
setattr(builtins, counting.KEEPERS, KEEPERS)
loading.replace_code(_compiled)
loading.join_pytest(_pytest_plugin)
loading.AfterImport("_pytest.assertion.rewrite", _join_rewriting)
loading.AfterImport("unittest.case", _join_unittest)
sys.addaudithook(_audit)
os.register_at_fork(after_in_child=REACHED.after_fork)
atexit.register(REACHED.send)
