"""A probe in Python (3.8 up) uses these functions to join imports and a run of the tests."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder, SourceFileLoader
from types import CodeType
from typing import Any

FOLDER = os.environ["MERGEWRIGHT_PROBE"]
# Taken now, because tests replace the environment and the file system.
_ROOT = os.environ["MERGEWRIGHT_ROOT"]
_open, _write, _close, _getpid, _dumps = os.open, os.write, os.close, os.getpid, json.dumps
_OUT = f"{FOLDER}/out/python.{os.urandom(8).hex()}"
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND


def send(**record: Any) -> None:
    file = _open(f"{_OUT}.{_getpid()}", _APPEND)
    try:
        _write(file, (_dumps(record) + "\n").encode())
    finally:
        _close(file)


def read_plan(name: str) -> Any:
    with open(f"{FOLDER}/{name}", "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        return json.load(file)


def which(sources: dict[str, bytes], filename: str) -> str | None:
    """The changed file that this is, or that it is an installed copy of."""
    name = filename.rpartition("/")[2]
    namesakes = [path for path in sources if path.rpartition("/")[2] == name]
    if not namesakes:
        return None
    real = os.path.realpath(filename)
    for path in namesakes:
        if real == f"{_ROOT}/{path}":
            return path
    content = SourceFileLoader("", real).get_data(real) if "-packages/" in real else None
    return next((path for path in namesakes if sources[path] == content), None)


def replace_code(compiled: Callable[[str], Any]) -> None:
    """Import what `compiled` makes of a file's name, unless that is None. Nothing is cached."""
    get_code = SourceFileLoader.get_code

    def get_our_code(loader: Any, name: str) -> Any:
        return compiled(loader.path) or get_code(loader, name)

    SourceFileLoader.get_code = get_our_code  # type: ignore[method-assign,assignment]


def code_within(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from code_within(constant)


class AfterImport:
    def __init__(self, name: str, then: Callable[[Any], None]) -> None:
        self.name, self.then = name, then
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == self.name else None
        if spec is None:
            return None
        load = spec.loader.exec_module

        def load_and_tell(module: Any) -> None:
            load(module)
            self.then(module)

        spec.loader.exec_module = load_and_tell
        return spec


def join_pytest(make_plugin: Callable[[], Any]) -> None:
    """Register a plugin in each session that no test started."""

    def patch(main: Any) -> None:
        start = main.Session.__init__

        def start_and_join(session: Any, config: Any) -> None:
            start(session, config)
            if "MERGEWRIGHT_TESTING" not in os.environ:
                config.pluginmanager.register(make_plugin())

        main.Session.__init__ = start_and_join

    AfterImport("_pytest.main", patch)


def join_unittest(during: Callable[[str], Any], is_testing: Callable[[], bool]) -> None:
    """Run each of unittest's tests within `during(its id)`, unless another test is running."""

    def patch(module: Any) -> None:
        call = module.TestCase.__call__

        def counted_call(test: Any, *args: Any, **options: Any) -> Any:
            recorder = sys.modules.get("mergewright_unittest")
            if is_testing() or not recorder:
                return call(test, *args, **options)
            with during(recorder._describe(test)["id"]):
                return call(test, *args, **options)

        module.TestCase.__call__ = counted_call

    AfterImport("unittest.case", patch)


def id_of(item: Any) -> str:
    """As the report of the run has it."""
    events = sys.modules["mergewright_events"]
    file = events.relative(getattr(item, "path", None) or item.fspath)
    return f"{file}::{item.nodeid.partition('::')[2]}"
