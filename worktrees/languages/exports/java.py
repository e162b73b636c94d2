"""This module reads a Java file's public and protected types and members."""

import re

from tree_sitter import Node

from worktrees.languages.constructs.calls import squeezed
from worktrees.languages.exports.offers import Interface, Offer
from worktrees.languages.nodes import field, line, parts, text
from worktrees.languages.parsed import ParsedFile, within


def read(file: ParsedFile) -> Interface:
    result = Interface(is_typed=True)
    _read_members(file.root, "", True, result)
    return result


def _read_members(body: Node | None, owner: str, is_shown: bool, result: Interface) -> None:
    for node in parts(body):
        words = " ".join(text(each) for each in parts(node) if each.type == "modifiers").split()
        is_open = node.type == "enum_constant" or (body and body.type == "interface_body")
        is_stated = "public" in words or "protected" in words
        public = is_shown and bool(is_stated or (is_open and "private" not in words))
        name = within(owner, text(field(node, "name")))
        if node.type == "enum_body_declarations":
            _read_members(node, owner, is_shown, result)
        elif node.type in ("method_declaration", "constructor_declaration"):
            # An overload is a name of its own.
            types = (_type(each) for each in parts(field(node, "parameters")))
            form = f"a method that returns {squeezed(field(node, 'type'))}"
            offer = Offer(line(node), public, form=form, overrides="@Override" in words)
            result.offers[f"{name}({', '.join(types)})"] = offer
        elif declarators := node.children_by_field_name("declarator"):
            for each in declarators:
                form = f"of type {squeezed(field(node, 'type'))}"
                result.offers[within(owner, text(field(each, "name")))] = Offer(
                    line(each), public, form=form
                )
        elif field(node, "name"):
            bases = re.findall(r"extends (\w+)", text(field(node, "superclass")))
            result.offers[name] = Offer(line(node), public, bases=tuple(bases))
            _read_members(field(node, "body"), name, public, result)


def _type(parameter: Node) -> str:
    written = squeezed(field(parameter, "type")) or f"{squeezed(parts(parameter)[-2:][0])}[]"
    return re.sub(r"<.*>|\w+\.", "", written)
