"""Each module here defines one `RUNNER`."""

import importlib
import pkgutil
from functools import cache

from worktrees.checks.runner import Runner

# These leave out what another runner has already reported.
_LAST = ("junit", "tap")


@cache
def all_runners() -> tuple[Runner, ...]:
    found = (module.name for module in pkgutil.iter_modules(__path__))
    names = [*(name for name in found if name not in _LAST), *_LAST]
    return tuple(importlib.import_module(f"{__name__}.{name}").RUNNER for name in names)
