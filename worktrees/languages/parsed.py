"""`ParsedFile` is what every language offers. A subclass for each supplies the knowledge."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node, Tree

from worktrees.languages.node_kinds import NodeKinds
from worktrees.languages.nodes import COMMENTS, field, line, parts, text, walk
from worktrees.languages.values import (
    DeclaredTest,
    ImportedName,
    LiteralValue,
    Piece,
    Readers,
    Setup,
    Symbol,
)

_QUOTES = re.compile(r"""[a-zA-Z]{0,2}#*("{3}|'{3}|["'`])(.*)\1#*""", re.DOTALL)


class ParsedFile:
    language: ClassVar[str]
    kinds: ClassVar[NodeKinds]
    tests_share_process: ClassVar[bool] = False
    later_test_replaces: ClassVar[bool] = False
    """Of two tests with one name, only the second runs."""
    directives: ClassVar[re.Pattern[str] | None] = None
    """It finds the comments that a compiler or a runtime reads."""
    doc_readers: ClassVar[str] = ""
    annotation_readers: ClassVar[str] = ""
    """Patterns, for both Python and `git grep -E`, of code that reads these at run time."""

    def __init__(self, path: str, data: bytes, tree: Tree, refusal: str = "") -> None:
        self.path = path
        self.data = data
        self.root = tree.root_node
        self._dotted: dict[Node, str | None] = {}
        self.refusal = refusal
        """The limit that the file is past, if it is. The tree is then empty."""

    @staticmethod
    def grammar() -> object:
        raise NotImplementedError

    @staticmethod
    def may_overrun(data: bytes) -> bool:
        """Whether the grammar's scanner, which is written in C, may overrun its buffer."""
        return False

    @cached_property
    def problem(self) -> str:
        """Why the file cannot be parsed, as words to follow "it". The tree is then partial."""
        if self.refusal:
            return self.refusal
        broken = walk(self.root, lambda node: not node.has_error)
        faults = (node for node in broken if node.is_error or node.is_missing)
        fault = next(faults, self.root) if self.root.has_error else next(self.misplaced(), None)
        return f"has syntax that the parser cannot read, at line {line(fault)}" if fault else ""

    def misplaced(self) -> Iterator[Node]:
        """What the grammar lets pass and the language does not."""
        return iter(())

    def find(self, *kinds: str) -> list[Node]:
        """Every node of these kinds, in the order of the text."""
        found = (node for kind in kinds for node in self._by_kind.get(kind, ()))
        return sorted(found, key=lambda node: node.start_byte)

    @cached_property
    def _by_kind(self) -> dict[str, list[Node]]:
        index = defaultdict(list)
        for node in walk(self.root):
            if node.is_named:
                index[node.type].append(node)
        return index

    # What the file declares.

    @cached_property
    def symbols(self) -> list[Symbol]:
        found, pending = [], [(node, "") for node in reversed(parts(self.root))]
        while pending:
            node, owner = pending.pop()
            for each in reversed(list(self.declares(node, owner))):
                if isinstance(each, Symbol):
                    found.append(each)
                else:
                    pending.append(each)
        return sorted(found, key=lambda symbol: symbol.node.start_byte)

    def declares(self, node: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
        """A statement's symbols, and the nodes in it that may have more, with their owner."""
        raise NotImplementedError

    @cached_property
    def tests(self) -> list[DeclaredTest]:
        return list(self.find_tests())

    def find_tests(self) -> Iterable[DeclaredTest]:
        raise NotImplementedError

    @cached_property
    def imports(self) -> list[ImportedName]:
        return list(self.find_imports())

    def find_imports(self) -> Iterable[ImportedName]:
        raise NotImplementedError

    @property
    def comments(self) -> list[Node]:
        return self.find(*COMMENTS)

    @cached_property
    def literals(self) -> list[LiteralValue]:
        return list(self.literals_in(self.root))

    def literals_in(self, root: Node) -> Iterator[LiteralValue]:
        pending = [root]
        while pending:
            node = pending.pop()
            if (value := self.value(node)) is not None:
                yield LiteralValue(value, node)
            elif not self.is_prose(node):
                pending += reversed(node.named_children)

    def setup(self) -> list[Setup] | None:
        """All but the tests, by statement. None where statements cannot be judged one by one."""
        return None

    def lasting_effects(self) -> Iterator[Node]:
        """In a test file, the code whose effect reaches the tests of other files."""
        return iter(())

    # What a node means.

    def is_prose(self, node: Node) -> bool:
        """Whether this is a comment or a docstring."""
        return node.type in COMMENTS

    def is_template(self, node: Node) -> bool:
        return any(child.type in self.kinds.interpolations for child in node.children)

    def value(self, node: Node) -> str | None:
        """What a literal says. A template says nothing, but each of its fixed parts does."""
        kind = node.type
        if kind in self.kinds.numbers and node.is_named:
            return _number(text(node))
        if kind in self.kinds.strings and node.is_named:
            return None if self.is_template(node) else self.string_value(node)
        if kind == "concatenated_string":
            pieces = [self.value(part) for part in parts(node)]
            return None if None in pieces else "".join(filter(None, pieces))
        if kind in self.kinds.fragments and node.parent and self.is_template(node.parent):
            return text(node)
        return None

    def string_value(self, node: Node) -> str:
        return unquote(text(node))

    def dotted(self, node: Node | None) -> str:
        """`a.b.c` for a name or a chain of members, looking through calls and subscripts."""
        links, known = [], self._dotted  # Rules ask about every call of a long chain.
        while node and node not in known and node.type in self.kinds.chains:
            links.append(node)
            node = field(node, self.kinds.chains[node.type][0])
        so_far = known.get(node, "" if node.child_count else text(node)) if node else None
        for link in reversed(links):
            if place := self.kinds.chains[link.type][1]:
                name = text(field(link, place))
                so_far = name if so_far is None else f"{so_far}.{name}"
            known[link] = so_far
        return so_far or ""

    def arguments(self, call: Node) -> list[Node]:
        return parts(field(call, "arguments"))

    def unwrap(self, node: Node) -> Node:
        while node.type in self.kinds.wrappers and len(inner := parts(node)) == 1:
            node = inner[0]
        return node

    def operation(self, node: Node) -> tuple[str, list[Node]]:
        """The operator and the operands, if this is a comparison or another binary operation."""
        if node.type not in self.kinds.operations:
            return "", []
        return text(field(node, "operator")), [self.unwrap(side) for side in parts(node)]

    def branches(self, node: Node) -> tuple[Node | None, Node | None, Node | None]:
        """The condition, consequence and alternative of a conditional or a ternary."""
        return field(node, "condition"), field(node, "consequence"), field(node, "alternative")

    def case(self, node: Node) -> tuple[list[Node], list[Node]]:
        """What a case of a switch matches, and what it then does."""
        return parts(node)[:1], parts(node)[1:]

    # What runs. `running_form.py` puts these together.

    def essence(self, node: Node, readers: Readers | None) -> Sequence[Piece] | None:
        """What stands for a node in the running form, or None if it stands as it is."""
        return None

    def is_layout(self, token: Node, parent: Node) -> bool:
        """Whether this punctuation is optional."""
        return False

    def break_matters(self, parent: Node, before: Node, after: Node) -> bool:
        """Whether a line break between these siblings may mean more than the tree shows."""
        return False

    def may_move_to(self, path: str) -> bool | None:
        """Whether the file does the same there. None if that depends on who names it."""
        return False


def unquote(written: str) -> str:
    found = _QUOTES.fullmatch(written)
    return found[2] if found else written


def within(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name


def _number(written: str) -> str:
    """Equal numbers read alike, in whatever base or with whatever separators."""
    if len(written) < 300:
        with suppress(ValueError):
            return str(int(written, 0))
        with suppress(ValueError):
            return str(float(written))
    return written[:300]
