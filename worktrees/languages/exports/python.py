"""This module reads a Python module's interface: `__all__`, or else names with no underscore."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.constructs.calls import ancestors, last, squeezed
from worktrees.languages.exports.offers import Interface, NameOrigin, Offer, Parameter
from worktrees.languages.nodes import field, find, kind, line, parts, text
from worktrees.languages.parsed import ParsedFile, unquote, within
from worktrees.languages.python.declarations import decorators
from worktrees.languages.values import Symbol

_PLUMBING = re.compile(
    r"(typing\.|t\.)?(TypeVar|ParamSpec|TypeVarTuple)|(logging\.)?getLogger|re\.compile"
)
_NOT_OFFERED = re.compile(r"__(all|slots|author|post_init|del|doc|metaclass|unicode|nonzero)__")


def read(file: ParsedFile) -> Interface:
    listed, result = _listed(file), Interface()
    values = {s.name: squeezed(field(s.node, "right")) for s in file.symbols if not s.owner}
    _add_imports(file, listed, result)
    for symbol in file.symbols:
        marks = [last(file.dotted(each)) for each in decorators(symbol.node)]
        if {"overload", "setter", "deleter"}.isdisjoint(marks):
            owner = result.offers.get(symbol.owner)
            is_shown = owner.is_public if owner else listed is None or symbol.name in listed
            is_listed = not owner and symbol.name in (listed or ())
            public = is_listed or (is_shown and _is_public(file, symbol))
            name = within(symbol.owner, symbol.name)
            result.offers[name] = _offer(file, symbol, public, marks, values)
            for attribute in _attributes(symbol):
                result.offers.setdefault(attribute, Offer(symbol.line, is_public=False))
    result.is_open = "__getattr__" in result.offers
    return result


def _listed(file: ParsedFile) -> set[str] | None:
    statements = [s for s in parts(file.root) if text(s).startswith("__all__")]
    names = {unquote(text(each)) for s in statements for each in find(s, "string")}
    is_computed = any(any(find(s, "for_in_clause")) for s in statements)
    return names if statements and not is_computed else None


def _add_imports(file: ParsedFile, listed: set[str] | None, result: Interface) -> None:
    """A package's `__init__` offers what it imports from its own modules."""
    *folders, name = file.path.split("/")
    for each in file.imports:
        if any(around.type == "function_definition" for around in ancestors(each.node)):
            continue
        module = text(field(each.node, "module_name"))
        if each.bound == "*":
            result.wildcards.append(module)
            continue
        is_own = bool(re.match(r"\.(?!\.)", module)) or module.partition(".")[0] in folders
        public = name == "__init__.py" and is_own and not each.bound.startswith("_")
        public = public if listed is None else each.bound in listed
        origin = NameOrigin(module or each.full, last(each.full))
        result.offers[each.bound] = Offer(line(each.node), public, origin=origin)


def _is_public(file: ParsedFile, symbol: Symbol) -> bool:
    if symbol.name.startswith("_"):
        return symbol.name.endswith("__") and not _NOT_OFFERED.fullmatch(symbol.name)
    if symbol.kind == "value" and not symbol.owner:
        is_plumbing = _PLUMBING.fullmatch(file.dotted(field(symbol.node, "right")))
        is_conditional = symbol.extent[0].parent != file.root
        return not (is_plumbing or is_conditional)
    return True


def _offer(
    file: ParsedFile, symbol: Symbol, public: bool, marks: list[str], values: dict[str, str]
) -> Offer:
    node = symbol.node
    if symbol.kind == "type":
        bases = (file.dotted(each) for each in parts(field(node, "superclasses")))
        return Offer(symbol.line, public, bases=tuple(filter(None, bases)))
    if symbol.kind == "value":
        right = field(node, "right")
        if symbol.owner and right and field(node, "type") and not right.named_child_count:
            return Offer(symbol.line, public, (Parameter(symbol.name, squeezed(right)),))
        alias = (
            NameOrigin("", within(symbol.owner, text(right)))
            if kind(right) == "identifier"
            else None
        )
        # It has no form, since a value may be a function, as `partial(f)` is.
        return Offer(symbol.line, public, origin=alias)
    if any("property" in mark for mark in marks):
        return Offer(symbol.line, public, form="a property")
    taken = list(_parameters(field(node, "parameters"), values))
    if symbol.owner and "staticmethod" not in marks and taken and not taken[0].is_rest:
        del taken[0]
    if symbol.name.startswith("__") and symbol.name not in ("__init__", "__call__", "__new__"):
        taken = [each._replace(by_name=False) for each in taken]
    form = "async" if text(node).startswith("async") else "a function"
    overrides = "override" in marks or f"super().{symbol.name}(" in text(node)
    return Offer(symbol.line, public, tuple(taken), form, overrides=overrides)


def _parameters(listed: Node | None, values: dict[str, str]) -> Iterator[Parameter]:
    nodes = parts(listed)
    by_name, by_position = not any(each.type == "positional_separator" for each in nodes), True
    for node in nodes:
        name = text(field(node, "name") or node).partition(":")[0].strip()
        if name == "/":
            by_name = True
        elif name.startswith("*"):
            if name != "*":
                is_keywords = name.startswith("**")
                yield Parameter(name, "", not is_keywords, is_keywords, is_rest=True)
            by_position = False
        else:
            value = re.sub('^u"', '"', squeezed(field(node, "value")))
            default = values.get(value) or value or None
            yield Parameter(name, default, by_position, by_name and not name.startswith("_"))


def _attributes(symbol: Symbol) -> Iterator[str]:
    """What a constructor sets on `self` can stand in for a property."""
    for node in find(symbol.node, "assignment") if symbol.name == "__init__" else ():
        if text(field(node, "left", "object")) == "self":
            yield within(symbol.owner, text(field(node, "left", "attribute")))
