"""This module reads a Go file's capitalised names. A command offers none."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.constructs.calls import ancestors
from worktrees.languages.exports.offers import Interface, Offer, Parameter
from worktrees.languages.nodes import field, find, kind, line, parts, text
from worktrees.languages.parsed import ParsedFile, within

_DECLARATIONS = (
    *("function_declaration", "method_declaration", "method_elem", "field_declaration"),
    *("type_spec", "type_alias", "const_spec", "var_spec"),
)


def read(file: ParsedFile) -> Interface:
    result = Interface(is_typed=True)
    if any(text(each).split()[-1] == "main" for each in file.find("package_clause")):
        return result
    for node in file.find(*_DECLARATIONS):
        around = list(ancestors(node))
        holder = next((each for each in around if each.type == "type_spec"), None)
        is_member = node.type in ("method_elem", "field_declaration")
        if any(each.type in ("block", "field_declaration") for each in around) or (
            is_member and not holder
        ):
            continue
        receiver = next(find(field(node, "receiver"), "type_identifier"), None)
        owner = text(receiver or field(holder, "name"))
        for name in (text(each) for each in node.children_by_field_name("name") if each.is_named):
            public = name[:1].isupper() and (not owner or owner[0].isupper())
            result.offers[within(owner, name)] = _offer(node, public)
    return result


def _offer(node: Node, public: bool) -> Offer:
    if listed := field(node, "parameters"):
        result = field(node, "result")
        given = (
            [p.name for p in _types(result)]
            if kind(result) == "parameter_list"
            else [_type(result)]
        )
        form = f"a function that returns {', '.join(given) or 'nothing'}"
        return Offer(line(node), public, tuple(_types(listed)), form)
    if node.type == "field_declaration" and kind(field(node, "type")) != "struct_type":
        return Offer(line(node), public, form=f"of type {_type(field(node, 'type'))}")
    embedded = (
        each for each in find(node, "field_declaration", "type_elem") if not field(each, "name")
    )
    return Offer(line(node), public, bases=tuple(text(each).lstrip("*") for each in embedded))


def _types(listed: Node | None) -> Iterator[Parameter]:
    for each in parts(listed):
        name = _type(field(each, "type"))
        if each.type == "variadic_parameter_declaration":
            yield Parameter(f"...{name}", "", is_rest=True)
        else:
            yield from [Parameter(name)] * max(1, len(each.children_by_field_name("name")))


def _type(node: Node | None) -> str:
    """The names of a function type's own parameters mean nothing."""
    written = re.sub(r"([(,]\s*)\w+ +(?=[\w*\[])", r"\1", text(node))
    return " ".join(written.split()).replace("interface{}", "any")
