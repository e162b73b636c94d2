"""This module decides which comments, docstrings and annotations nothing reads at run time."""

import re
from collections.abc import Sequence
from functools import cached_property
from inspect import cleandoc
from pathlib import PurePosixPath

from tree_sitter import Node

from worktrees.languages.nodes import field, find, kind, line, parts, text, walk
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.python.declarations import (
    ACTIONS,
    IMPORTS,
    decorators,
    imported,
    is_bare_string,
)
from worktrees.languages.running_form import group
from worktrees.languages.values import Piece, Readers

DOC_READERS = r"""[."']__doc__|getdoc\(|getsource"""
ANNOTATION_READERS = (
    r"__annotations__|get_type_hints|get_annotations|\.(return_)?annotation|getfullargspec"
    r"|singledispatch|typeguard|beartype|mypyc|(import|from) (typer|fastapi|fire|cython)"
)

# Any other decorator may make a command, a route or a tool of what it is given.
_BLIND_DECORATOR = re.compile(
    r"(\w+\.)*(staticmethod|classmethod|(cached_)?property|[gs]etter|deleter|abstractmethod|final"
    r"|(lru_)?cache|(async)?contextmanager|overload|override|wraps|total_ordering|dataclass|unique"
    r"|fixture)|pytest\.mark\.\w+"
)
_READS_ITS_DOCS = re.compile(r"Base(Model|Settings|Tool|Command)|RootModel|Schema|View|Cmd|meta")
_CODING = re.compile(rb"(?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=](?![ \t]*(?i:utf-?8)\s)")
_EXAMPLE = re.compile(r"^[ \t]*>>>.*(?:\n[ \t]*\S.*)*", re.MULTILINE)
_BUILT_IN = re.compile(
    r"bool|bytes|bytearray|complex|dict|float|frozenset|int|list|memoryview|object|range|set|slice"
    r"|str|tuple|type|(Base)?Exception|(Key|OS|Runtime|Type|Value)Error"
)


class Unread:
    def __init__(self, file: ParsedFile) -> None:
        self._file = file

    def essence(self, node: Node, readers: Readers | None) -> Sequence[Piece] | None:
        match node.type:
            case "comment" if self._comments_run or (line(node) == 1 and text(node)[:2] == "#!"):
                return [f"{min(node.start_byte, 1)}{text(node)}"]
            case "expression_statement" if is_bare_string(node):
                return self._docstring(node, readers or Readers())
            case "expression_statement" if text(node.children[0]) == "..." == text(node):
                return []
        return self._without_types(node, readers) if readers else None

    def is_plain_import(self, node: Node) -> bool:
        names = imported(self._file, node)
        return node.parent == self._file.root and all(name.is_plain for name in names)

    def _without_types(self, node: Node, readers: Readers) -> Sequence[Piece] | None:
        match node.type:
            case "future_import_statement" if text(node).split()[3:] == ["annotations"]:
                return None if self._keeps_annotations(readers) else []
            case name if name in IMPORTS and self.is_plain_import(node):
                return list(imported(self._file, node))
            case "if_statement" if _only_imports_types(node):
                return None if self._keeps_annotations(readers) else []
            case "function_definition" | "assignment" | "typed_default_parameter":
                hint = field(node, "return_type") or field(node, "type")
                if hint and not self._is_read(hint, readers):
                    rest = [each for each in node.children if each != hint]
                    rest.pop(node.children.index(hint) - 1)  # the colon or the arrow
                    return group(node.type.removeprefix("typed_"), rest)
            case "typed_parameter" if not self._is_read(node.children[-1], readers):
                return node.children[:1]
        return None

    @cached_property
    def _comments_run(self) -> bool:
        """Another encoding can make code of a comment, and a script can list what it installs."""
        return bool(_CODING.match(self._file.data)) or b"# /// script" in self._file.data

    @cached_property
    def _own(self) -> Readers:
        """A file that reads any docstring or annotation may read each of its own."""
        code = self._file.data.decode(errors="replace")
        words = frozenset([PurePosixPath(self._file.path).stem, *re.findall(r"\w+", code)])
        patterns = (DOC_READERS, ANNOTATION_READERS)
        return Readers(*(words if re.search(each, code) else frozenset() for each in patterns))

    def _docstring(self, node: Node, readers: Readers) -> list[Piece] | None:
        owner = node.parent.parent if node.parent else None
        if owner is None:
            path = PurePosixPath(self._file.path)
            name = path.parent.name if path.stem == "__init__" else path.stem
            is_read = b"__doc__" in self._file.data or name in readers.docs
        else:
            is_read = self._is_inspected(owner, readers.docs, self._own.docs)
        if is_read:
            return None
        return [*_EXAMPLE.findall(cleandoc("".join(map(_content, find(node, "string")))))]

    def _is_inspected(self, definition: Node, *readers: frozenset[str]) -> bool:
        """Whether a decorator, a base class or code that names the definition may look into it."""
        around = _scope(definition)
        for node in (definition, *([around] if around and _is_class(around) else [])):
            if not all(_BLIND_DECORATOR.fullmatch(self._file.dotted(d)) for d in decorators(node)):
                return True
            bases = text(field(node, "superclasses"))
            names = [text(field(node, "name")), *re.findall(r"\w+", bases)]
            if _READS_ITS_DOCS.search(bases) or any(not r.isdisjoint(names) for r in readers):
                return True
        return False

    def _is_read(self, hint: Node, readers: Readers) -> bool:
        scope = _scope(hint)
        is_variable = kind(hint.parent) == "assignment"
        if self._file.path.endswith(".pyi") or any(each.type in ACTIONS for each in walk(hint)):
            return True
        if is_variable and (not field(hint.parent, "right") or (scope and _is_class(scope))):
            return True  # Dataclasses, models and named tuples are made of these.
        if scope and is_variable:
            return False  # A local variable's annotation is never evaluated.
        if not self._is_lazy and not self._is_defined(hint):
            return True
        if scope is None:
            return bool(self._own.annotations)
        is_handed_over = text(field(scope, "name")) in self._handed_over
        known = readers.annotations, self._own.annotations
        return is_handed_over or self._is_inspected(scope, *known)

    def _keeps_annotations(self, readers: Readers) -> bool:
        hints = (n for n in self._file.find("type") if n.parent and _is_hint(n, n.parent))
        return any(self._is_read(hint, readers) for hint in hints)

    @cached_property
    def _is_lazy(self) -> bool:
        return any(name.full == "__future__.annotations" for name in self._file.imports)

    def _is_defined(self, hint: Node) -> bool:
        """Whether each name in it is bound by the time that Python evaluates it."""
        names = (n for n in find(hint, "identifier") if n != field(n.parent, "attribute"))
        return all(
            self._bound.get(name, hint.end_byte) <= hint.start_byte or _BUILT_IN.fullmatch(name)
            for name in map(text, names)
        )

    @cached_property
    def _bound(self) -> dict[str, int]:
        """Where each of the module's names is first bound."""
        file = self._file
        names = [(each.bound, each.node) for each in file.imports]
        names += [(each.name, each.extent[0]) for each in file.symbols]
        return {name: node.end_byte for name, node in reversed(names) if node.parent == file.root}

    @cached_property
    def _handed_over(self) -> set[str]:
        """The functions that are passed to something at import, as in `register(handler)`."""
        calls = (c for c in self._file.find("call") if not _scope(c))
        given = (field(a, "value") or a for call in calls for a in self._file.arguments(call))
        return {text(each) for each in given if each.type == "identifier"}


def _content(string: Node) -> str:
    return "".join(text(part) for part in string.children if part.type == "string_content")


def _is_class(node: Node) -> bool:
    return node.type == "class_definition"


def _is_hint(node: Node, parent: Node) -> bool:
    return node in (field(parent, "type"), field(parent, "return_type"))


def _scope(node: Node) -> Node | None:
    """The function or class around a node."""
    around = node.parent
    while around and around.type not in ("function_definition", "class_definition"):
        around = around.parent
    return around


def _only_imports_types(node: Node) -> bool:
    guarded = text(field(node, "condition")) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")
    body = parts(field(node, "consequence"))
    return guarded and not field(node, "alternative") and all(n.type in IMPORTS for n in body)
