"""Each Python (3.7 up) of a check loads this, which hooks a test runner once it is imported."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import PathFinder
from typing import Any

_HERE = __file__.rpartition(os.sep)[0]
_HOOKS = {
    "_pytest.config": "mergewright_pytest",
    "unittest": "mergewright_unittest",
    "tox": "mergewright_tox",
}


class _Watcher:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in _HOOKS else None
        if spec is None or not hasattr(spec.loader, "path"):
            return None
        load = spec.loader.exec_module

        def load_and_hook(module: Any) -> None:
            load(module)
            if _HERE not in sys.path:
                sys.path.append(_HERE)
            importlib.import_module(_HOOKS[name]).install(module)

        spec.loader.exec_module = load_and_hook
        return spec


def _run_the_shadowed_sitecustomize() -> None:
    spec: Any = PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != _HERE])
    if spec is not None:
        importlib.import_module("runpy").run_path(spec.origin, run_name=__name__)


def _start_probe(folder: str) -> None:
    """See `worktrees/coverage/probe.py`. Probes need Python 3.8."""
    if sys.hexversion >= 0x03080000 and PathFinder.find_spec("start", [folder]):
        sys.path.insert(0, folder)
        try:
            sys.modules["mergewright_probe"] = importlib.import_module("start")
            del sys.modules["start"]  # the project may have a module of that name
        finally:
            sys.path.remove(folder)


if "MERGEWRIGHT_REPORTS" in os.environ:
    sys.meta_path.insert(0, _Watcher())
    if "MERGEWRIGHT_PROBE" in os.environ:
        _start_probe(os.environ["MERGEWRIGHT_PROBE"])
_run_the_shadowed_sitecustomize()
