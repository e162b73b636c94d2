"""The hooks use this module to write the events that `worktrees/checks/events.py` reads."""

from __future__ import annotations

import inspect
import json
import os
import sys
from pathlib import Path
from typing import Any

# Taken now, because tests replace the environment, the file system and the clock.
_dumps, _write, _getpid = json.dumps, os.write, os.getpid
ROOT = Path(os.environ["MERGEWRIGHT_ROOT"])
_REPORTS = Path(os.environ["MERGEWRIGHT_REPORTS"])
_SELECTION = Path(os.environ["MERGEWRIGHT_HOOKS"], "only.json")
_STARTED = _SELECTION.stat().st_ctime
_ONLY = json.loads(_SELECTION.read_text())
NARROWING = _ONLY["files"] is not None or _ONLY["names"] is not None
_WITHOUT = set(_ONLY["without"])
_MAX_MESSAGE = 4000


def nested() -> bool:
    """Whether a test started this runner. Its results are then that test's own business."""
    return Stream.testing or "MERGEWRIGHT_TESTING" in os.environ


def wanted(file: str | None, name: str = "", test: str = "") -> bool:
    if test in _WITHOUT:
        return False
    return (_ONLY["files"] is None or file in _ONLY["files"]) and (not name or wanted_name(name))


def wanted_name(name: str) -> bool:
    return _ONLY["names"] is None or name in _ONLY["names"]


def relative(path: Any) -> str:
    real = Path(str(path)).parent.resolve() / Path(str(path)).name
    return Path(os.path.relpath(real, ROOT)).as_posix()


class Stream:
    testing = False

    def __init__(self, runner: str) -> None:
        path = _REPORTS / f"{runner}.{os.urandom(8).hex()}.jsonl"
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._pid = _getpid()
        self._folder = Path.cwd()
        self.selected = False

    def begin_testing(self) -> None:
        Stream.testing = True
        os.environ["MERGEWRIGHT_TESTING"] = "1"

    def send(self, **event: Any) -> None:
        if _getpid() == self._pid:  # a forked test does not speak for the run
            line = _dumps(event, ensure_ascii=False) + "\n"
            _write(self._file, line.encode(errors="replace"))

    def case(self, case: dict[str, Any], status: str, message: str = "", **more: Any) -> None:
        if len(message) > _MAX_MESSAGE:
            message = f"{message[:900]}\n[...]\n{message[-3000:]}"
        self.send(case={**case, "status": status, "message": message}, **more)

    def end(self, exit_code: int) -> None:
        foreign = _foreign_imports(self._folder)
        self.send(foreign_imports=foreign, selected=self.selected, exit_code=exit_code)
        os.close(self._file)
        Stream.testing = False
        os.environ.pop("MERGEWRIGHT_TESTING", None)


def drop_fallback_options() -> None:
    options = os.environ.pop("PYTEST_ADDOPTS", "")
    options = options.replace(os.environ.get("MERGEWRIGHT_ADDOPTS", ""), "").strip()
    if options:
        os.environ["PYTEST_ADDOPTS"] = options


def _foreign_imports(folder: Path) -> list[str]:
    standard_library = Path(os.__file__).resolve().parent
    found = []
    for name, module in list(sys.modules.items()):
        # Read statically, or a lazy module would load.
        file = None if "." in name else inspect.getattr_static(module, "__file__", None)
        if name == "__main__" or not isinstance(file, str) or not file.endswith(".py"):
            continue
        path = Path(file).resolve()
        tail = path.parts[-2:] if path.name == "__init__.py" else path.parts[-1:]
        if {"site-packages", "dist-packages"}.intersection(path.parts):
            twins = [top.joinpath(src, *tail) for top in (ROOT, folder) for src in ("", "src")]
        elif {ROOT, standard_library, _SELECTION.parent}.isdisjoint(path.parents):
            starts = range(1, len(path.parts) - len(tail) + 1)
            twins = [ROOT.joinpath(*path.parts[start:]) for start in starts]
        else:
            continue
        # A copy that this very command installed, as tox does, is the worktree's code.
        if any(map(Path.is_file, twins)) and path.is_file() and path.stat().st_ctime < _STARTED:
            found.append(str(path))
    return found
