"""This hook records which tests call each function of the project, and which open its files."""

from __future__ import annotations

import ast
import atexit
import builtins
import marshal
import os
import sys
from binascii import b2a_base64
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from typing import Any

import mergewright_counting as counting  # type: ignore[import-not-found]
import mergewright_loading as loading  # type: ignore[import-not-found]
from mergewright_reached import KEEPERS, REACHED  # type: ignore[import-not-found]

PROCESS = ""
"""The place that a test reaches by starting a process."""
_ROOT = os.environ["MERGEWRIGHT_ROOT"]
_FILES = set(loading.read_plan("files.json"))
_SPAWNS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork"}
_CHECKED_BY_HASH = b"\3\0\0\0"
_abspath, _fsdecode = os.path.abspath, os.fsdecode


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
        source = _read(filename)
        tree = ast.parse(source, filename)
        if not REACHED.in_child:
            _send_bytecode(path, source, compile(tree, filename, "exec", dont_inherit=True))
        counting.instrument(tree, path)
        return compile(tree, filename, "exec", dont_inherit=True)
    return None


def _send_bytecode(path: str, source: bytes, code: Any) -> None:
    """Python uses this kind (PEP 552) only beside the very source that it was made from."""
    content = MAGIC_NUMBER + _CHECKED_BY_HASH + source_hash(source) + marshal.dumps(code)
    REACHED.bytecode_left -= len(content)
    if REACHED.bytecode_left > 0 and not sys.pycache_prefix:
        loading.send(bytecode={cache_from_source(path): b2a_base64(content).decode()})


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


setattr(builtins, counting.COUNTERS, REACHED)
setattr(builtins, counting.KEEPERS, KEEPERS)
loading.replace_code(_compiled)
loading.join_pytest(_pytest_plugin)
loading.AfterImport("_pytest.assertion.rewrite", _join_rewriting)
loading.join_unittest(REACHED.during, lambda: bool(REACHED.owners))
sys.addaudithook(_audit)
os.register_at_fork(after_in_child=REACHED.after_fork)
atexit.register(REACHED.send)
