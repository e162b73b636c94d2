"""These records say what a file holds, in the same terms for every language."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tree_sitter import Node

from worktrees.languages import nodes

SymbolKind = Literal["function", "type", "value"]


@dataclass(frozen=True)
class Declaration:
    name: str
    owner: str
    """The classes, modules or groups of tests around it, joined by dots."""
    node: Node
    extent: tuple[Node, ...]
    """The node with its decorators, attributes or `export`."""

    @property
    def line(self) -> int:
        return nodes.line(self.node)

    @property
    def lines(self) -> range:
        return range(nodes.line(self.extent[0]), nodes.last_line(self.extent[-1]) + 1)


@dataclass(frozen=True)
class Symbol(Declaration):
    """A name that a file or one of its types defines. Those inside functions are left out."""

    kind: SymbolKind
    is_internal: bool = False
    """It is private, and does nothing unless the project's own code names it."""


@dataclass(frozen=True)
class DeclaredTest(Declaration):
    body: Node | None
    assertions: tuple[Node, ...]
    """Each is whole, as `expect(a).toBe(1)` is. Those of its subtests are among them."""
    exact_name: bool = True
    """Runners report it by this name. They do not if the name is a template, for example."""


@dataclass(frozen=True)
class ImportedName:
    full: str
    bound: str
    """The name that it gets in this file, if any."""
    node: Node
    """The statement."""
    is_plain: bool = False
    """Importing it has no effect but to bind the name."""


class LiteralValue(NamedTuple):
    """A number, a string, or the fixed part of a template."""

    value: str
    node: Node


class Setup(NamedTuple):
    """A piece of a test file that is not a test."""

    owner: str
    code: Hashable
    binds: str | None = None
    """The one name that it defines, where it does nothing else."""


class Readers(NamedTuple):
    """The words in those files of a project that read docstrings or annotations at run time."""

    docs: frozenset[str] = frozenset()
    annotations: frozenset[str] = frozenset()


class ErasedType(str):
    """A type in a running form, which a compiler checks and then erases."""


class Token(NamedTuple):
    kind: Literal["string", "number", "code"]
    text: str
    line: int


Piece = Node | ImportedName | str
"""What a running form is made from."""
