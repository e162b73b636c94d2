"""This module finds the places that a change alters, if all of it lies within functions."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from orchestrator.gate.reading.docs_only import is_doc
from orchestrator.gate.reading.mentions import Mentions
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from worktrees.git.mirror import Mirror
from worktrees.languages.nodes import field, text, walk
from worktrees.languages.parsed import ParsedFile, within
from worktrees.languages.python.declarations import ACTIONS, is_bare_string
from worktrees.languages.running_form import running_form
from worktrees.languages.tokens import words
from worktrees.languages.values import Symbol


class CannotKnow(Exception):
    """Why every test must run, in words to follow "because"."""


async def changed_places(mirror: Mirror, patch: Patch) -> list[str]:
    """The base's functions and files, named as its map names them. Test files are left out."""
    places, mentions = list[str](), Mentions(mirror, patch.base)
    paths = (path for path in await mirror.files(patch.base) if path.endswith(".py"))
    modules = {part for path in paths for part in path.removesuffix(".py").split("/")}
    for file in patch.files:
        if why := _obstacle(file):
            raise CannotKnow(f"{file.path} {why}")
        if file.role is not FileRole.TEST:
            places += file.paths
            if file.path.endswith(".py"):
                changed = await _functions(file, mentions, modules)
                places += (f"{file.path}::{name}" for name in changed)
    return places


def _obstacle(file: File) -> str:
    is_python = file.path.endswith(".py")
    if file.role is FileRole.CONFIG:
        return "configures the tests"
    if file.role is FileRole.SUPPORT:
        return "is shared between tests"
    if not is_python:
        if file.role is FileRole.DOC and is_doc(PurePosixPath(file.path)):
            return ""
        return "is not Python" if file.is_program else "is data or configuration"
    if file.role is FileRole.TEST:
        return ""
    if file.old_bytes is None or file.new_bytes is None or file.path != file.old_path:
        return "is new, moved or deleted"
    return "cannot be read" if file.opaque or "\ufffd" in file.old + file.new else ""


async def _functions(file: File, mentions: Mentions, modules: set[str]) -> list[str]:
    old, new = file.old_code, file.new_code
    if not old or not new or old.problem or new.problem:
        raise CannotKnow(f"{file.path} cannot be parsed")
    known = words(file.old)
    added = [s for s in new.symbols if s.name not in known and _waits_to_be_called(new, s)]
    # A name that another file holds may be overridden or shadowed by this one.
    seen_outside = {s.name for s in added if s.owner or not s.name.startswith("_")}
    if seen_outside and await mentions.has(seen_outside):
        added = []
    fresh = [*(node for s in added for node in s.extent), *_added_imports(old, new, modules)]
    was, now = _bodies(old, []), _bodies(new, fresh)
    frames = (
        running_form(old, without=[body for _, body in was]),
        running_form(new, without=[*fresh, *(body for _, body in now)]),
    )
    if frames[0] != frames[1]:
        raise CannotKnow(f"{file.path} changes code that runs at import")
    if await _read_docstrings_differ(old, new, fresh, mentions):
        raise CannotKnow(f"{file.path} changes a docstring that is run or read")
    changed = []
    for (name, before), (_, after) in zip(was, now, strict=True):
        if running_form(old, [before]) != running_form(new, [after]):
            # A generator that is called and never started has not been counted.
            if _yields(before) and not _yields(after):
                raise CannotKnow(f"{name} is no longer a generator")
            changed.append(name)
    return changed


def _bodies(code: ParsedFile, fresh: list[Node]) -> list[tuple[str, Node]]:
    functions = (s for s in code.symbols if s.kind == "function" and not _inside(s.node, fresh))
    return [(within(s.owner, s.name), body) for s in functions if (body := field(s.node, "body"))]


def _waits_to_be_called(code: ParsedFile, symbol: Symbol) -> bool:
    """Whether a new name does nothing by being there, as a hook that is looked up would."""
    if symbol.kind != "function":
        return symbol.is_internal
    if symbol.extent != (symbol.node,) or symbol.name.endswith("_"):
        return False
    if any(node.type in ACTIONS for node in walk(field(symbol.node, "parameters"))):
        return False
    is_named = sum(text(node) == symbol.name for node in code.find("identifier")) > 1
    return is_named if symbol.name.startswith("_") else not symbol.owner


def _added_imports(old: ParsedFile, new: ParsedFile, modules: set[str]) -> Iterator[Node]:
    """New names from the plain standard library, or from a module that was imported already.

    One that may be among the project's `modules` would load it, as `from . import plugins` does.
    """
    if new.path.endswith("__init__.py"):
        return
    known = words(text(old.root))
    loaded = {text(field(n.node, "module_name")) for n in old.imports if n.node.parent == old.root}
    for statement in {name.node for name in new.imports if name.node.parent == new.root}:
        names = [name for name in new.imports if name.node == statement]
        is_loaded = text(field(statement, "module_name")) in loaded - {""}
        nodes = statement.children_by_field_name("name")
        fresh = [
            node
            for name, node in zip(names, nodes, strict=False)
            if name.bound not in known
            and (name.is_plain or (is_loaded and name.full.rpartition(".")[2] not in modules))
        ]
        yield from [statement] if len(fresh) == len(names) else fresh


async def _read_docstrings_differ(
    old: ParsedFile, new: ParsedFile, fresh: list[Node], mentions: Mentions
) -> bool:
    was, now = (
        [n for n in code.find("expression_statement") if is_bare_string(n)] for code in (old, new)
    )
    now = [node for node in now if not _inside(node, fresh)]
    if list(map(text, was)) == list(map(text, now)):
        return False
    readers = await mentions.readers(new)
    return readers is None or (
        running_form(old, was, readers=readers) != running_form(new, now, readers=readers)
    )


def _inside(node: Node, others: list[Node]) -> bool:
    return any(other.start_byte <= node.start_byte < other.end_byte for other in others)


def _yields(body: Node) -> bool:
    own = walk(body, lambda node: node.type in ("function_definition", "lambda"))
    return any(node.type == "yield" for node in own)
