"""This module lets functions and classes answer to the released names of their arguments."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import iscoroutinefunction
from types import ModuleType
from typing import Any

Warn = Callable[[str, str], None]


def accept_old_names(
    module: ModuleType, renamed: Mapping[str, Mapping[str, str]], warn: Warn
) -> None:
    """`renamed` gives old and new keywords for `function` or `Class.method`, and old and new
    attributes for `Class`."""
    for path, names in renamed.items():
        class_name, _, member = path.rpartition(".")
        owner = getattr(module, class_name) if class_name else module
        found = vars(owner)[member]
        if isinstance(found, type):
            for old, new in names.items():
                setattr(found, old, _alias(old, new, warn))
        elif isinstance(found, classmethod):
            setattr(owner, member, classmethod(_translating(found.__func__, names, warn)))
        else:
            setattr(owner, member, _translating(found, names, warn))


def _alias(old: str, new: str, warn: Warn) -> property:
    def read(instance: object) -> object:
        warn(f"{type(instance).__name__}.{old}", new)
        return getattr(instance, new)

    return property(read, lambda instance, value: setattr(instance, new, value))


def _translating(
    function: Callable[..., Any], names: Mapping[str, str], warn: Warn
) -> Callable[..., Any]:
    def call(*args: Any, **keywords: Any) -> Any:
        for old in names.keys() & keywords.keys():
            warn(f"The argument {old} of {function.__qualname__}", names[old])
            keywords[names[old]] = keywords.pop(old)
        return function(*args, **keywords)

    async def call_and_wait(*args: Any, **keywords: Any) -> Any:
        return await call(*args, **keywords)

    return wraps(function)(call_and_wait if iscoroutinefunction(function) else call)
