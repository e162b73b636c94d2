"""This module reads a Ruby file's classes, constants and public methods."""

from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from worktrees.languages.constructs.calls import squeezed
from worktrees.languages.exports.offers import Interface, Offer, Parameter
from worktrees.languages.nodes import field, find, kind, line, parts, text
from worktrees.languages.parsed import ParsedFile, within

_MAKES_METHODS = ("attr_reader", "attr_accessor", "alias_method", "def_delegators", "delegate")
_HIDES = ("private", "protected", "private_constant", "private_class_method")


def read(file: ParsedFile) -> Interface:
    result = Interface()
    _read_body(file.root, "", result)
    result.is_open = any(name.endswith("method_missing") for name in result.offers)
    return result


def _read_body(body: Node | None, owner: str, result: Interface) -> None:
    public = True
    for node in parts(body):
        name = within(owner, text(field(node, "name") or field(node, "left")).replace("::", "."))
        if node.type == "identifier" and text(node) in ("private", "protected", "public"):
            public = text(node) == "public"
        elif node.type in ("class", "module"):
            mixed = (c for c in parts(field(node, "body")) if text(field(c, "method")) == "include")
            bases = (
                text(b) for n in (field(node, "superclass"), *mixed) for b in find(n, "constant")
            )
            result.offers[name] = Offer(line(node), bases=tuple(bases))
            _read_body(field(node, "body"), name, result)
        elif node.type == "singleton_class":
            _read_body(field(node, "body"), owner, result)
        elif node.type in ("method", "singleton_method"):
            taken, shown = tuple(_parameters(node)), public or node.type != "method"
            if node.type == "singleton_method" and name in result.offers:
                continue  # the instances' method of this name is the one that is compared
            result.offers[name] = Offer(
                line(node), shown, taken, overrides=any(find(node, "super"))
            )
        elif node.type == "alias" or kind(field(node, "left")) == "constant":
            result.offers[name] = Offer(line(node))
        elif node.type == "call":
            _read_call(node, owner, public, result)


def _read_call(call: Node, owner: str, public: bool, result: Interface) -> None:
    called = text(field(call, "method"))
    for each in parts(field(call, "arguments")):
        name = within(owner, text(field(each, "name") or each).lstrip(":"))
        if called in _MAKES_METHODS and each.type == "simple_symbol":
            result.offers.setdefault(name, Offer(line(call), public))
        elif called in _HIDES and name in result.offers:
            result.offers[name] = replace(result.offers[name], is_public=False)


def _parameters(method: Node) -> Iterator[Parameter]:
    for node in parts(field(method, "parameters")):
        name, default = text(field(node, "name") or node), squeezed(field(node, "value")) or None
        is_named = node.type in ("keyword_parameter", "hash_splat_parameter")
        is_rest = "splat" in node.type or node.type == "forward_parameter"
        if node.type != "block_parameter":
            yield Parameter(name, "" if is_rest else default, not is_named, is_named, is_rest)
