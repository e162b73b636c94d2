"""This import hook serves the table in `moved.py`. Our top-level packages install it.

A module that is gone gets a stand-in. One that is still there, but has lost a name, is loaded as
usual and then taught to forward that name. The modules themselves so carry no trace of the past.
"""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from mergewright_compat.moved import ARGUMENTS, MODULES, NAMES, PROPERTIES

_AFFECTED = {*MODULES, *NAMES, *ARGUMENTS, *PROPERTIES}
_unpatched: dict[tuple[ModuleType, str], object] = {}


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def deprecated(old: str, new: str) -> None:
    """Warn the caller's caller, so that Python shows the line that used the old name."""
    warnings.warn(f"{old} is deprecated: use {new}.", DeprecationWarning, stacklevel=3)


def _home(module: str, name: str) -> tuple[ModuleType, str] | None:
    """Where a name that `module` once had is now."""
    if place := NAMES.get(module, {}).get(name):
        where, _, name = place.rpartition(":")
        return import_module(where or MODULES.get(module, module)), name
    if module not in MODULES or name.startswith("__"):
        return None
    folders = vars(sys.modules[module]).get("__path__")
    if folders and PathFinder.find_spec(f"{module}.{name}", folders):
        return None  # A package is asked for each of its modules before that is imported.
    successor = import_module(MODULES[module])
    return (successor, name) if name in vars(successor) else None


class _Forwarding(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name == "__all__" and "__file__" not in vars(self):  # for `from old import *`
            names = [*vars(import_module(MODULES[self.__name__])), *NAMES.get(self.__name__, ())]
            return [each for each in names if not each.startswith("_")]
        if not (home := _home(self.__name__, name)):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        deprecated(f"{self.__name__}.{name}", f"{home[0].__name__}.{home[1]}")
        return getattr(*home)

    def __setattr__(self, name: str, value: object) -> None:
        """Patching a name by its old path patches the real one."""
        home = None if isinstance(value, ModuleType) else _home(self.__name__, name)
        if home:
            _unpatched.setdefault(home, getattr(*home))
            setattr(*home, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        """This is how pytest and mock undo the patch of a name that a module only forwards."""
        if (home := _home(self.__name__, name)) and home in _unpatched:
            setattr(*home, _unpatched.pop(home))
        else:
            super().__delattr__(name)


class _StandInLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        module.__class__ = _Forwarding


class _ExtendingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if self.name in MODULES or self.name in NAMES:
            module.__class__ = _Forwarding
        if renamed := ARGUMENTS.get(self.name):
            from mergewright_compat.arguments import accept_old_names

            accept_old_names(module, renamed, deprecated)
        for old, place in PROPERTIES.get(self.name, {}).items():
            owner, _, name = old.partition(".")
            setattr(getattr(module, owner), name, _computed(old, place))


def _computed(old: str, place: str) -> property:
    module, _, name = place.partition(":")

    def read(instance: object) -> object:
        deprecated(old, f"{module}.{name}")
        return getattr(import_module(module), name)(instance)

    return property(read)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _AFFECTED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _StandInLoader(name, ""))
        spec.loader = _ExtendingLoader(name, spec.origin)
        return spec
