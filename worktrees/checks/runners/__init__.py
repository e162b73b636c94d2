"""Each module here defines one `RUNNER`."""

import importlib
import pkgutil
from functools import cache

from worktrees.checks.runner import Runner


@cache
def all_runners() -> tuple[Runner, ...]:
    # JUnit is read last, because it leaves out what another runner has already reported.
    names = sorted((module.name for module in pkgutil.iter_modules(__path__)), key="junit".__eq__)
    return tuple(importlib.import_module(f"{__name__}.{name}").RUNNER for name in names)
