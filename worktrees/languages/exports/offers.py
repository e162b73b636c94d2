"""These records describe a file's interface in the same terms for every language."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Parameter(NamedTuple):
    name: str
    """Its type instead, in a language whose callers depend on that and not on the name."""
    default: str | None = None
    """None if it is required, and empty if it is optional with no value stated."""
    by_position: bool = True
    by_name: bool = False
    is_rest: bool = False


class NameOrigin(NamedTuple):
    module: str
    name: str


@dataclass(frozen=True)
class Offer:
    line: int
    is_public: bool = True
    parameters: tuple[Parameter, ...] | None = None
    form: str = ""
    """What else callers depend on, such as being `async` or a property, or the type returned."""
    origin: NameOrigin | None = None
    """Where it is defined, if this file only passes it on. No module means this file."""
    bases: tuple[str, ...] = ()
    overrides: bool = False
    """It says that a base class has it too."""


@dataclass
class Interface:
    offers: dict[str, Offer] = field(default_factory=dict)
    """By name. A member's is `Owner.member`."""
    wildcards: list[str] = field(default_factory=list)
    """The modules whose every name it passes on."""
    is_open: bool = False
    """It makes names at run time, so one that is not listed may still be there."""
    is_typed: bool = False
    """Its parameters are types, and any difference in them breaks a caller."""
