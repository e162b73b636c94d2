"""This module reads a Rust file's `pub` items, and the traits that its types implement."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.exports.offers import Interface, NameOrigin, Offer, Parameter
from worktrees.languages.nodes import field, find, line, parts, text
from worktrees.languages.parsed import ParsedFile, within

_SHARE_VISIBILITY = ("trait_item", "enum_item")


def read(file: ParsedFile) -> Interface:
    result = Interface(is_typed=True)
    _read_items(file.root, "", True, result)
    return result


def _read_items(body: Node | None, owner: str, is_shown: bool, result: Interface) -> None:
    marks = ""
    for node in parts(body):
        if node.type == "attribute_item":
            marks += "".join(text(node).split())
            continue
        inherits = body and body.parent and body.parent.type in _SHARE_VISIBILITY
        is_pub = any(
            each.type == "visibility_modifier" and text(each) == "pub" for each in parts(node)
        )
        is_hidden = "doc(hidden)" in marks or "cfg(test)" in marks
        public = is_shown and not is_hidden and bool(is_pub or inherits or "macro_export" in marks)
        if node.type == "use_declaration":
            _add_uses(node, owner, public, result)
        elif node.type == "impl_item":
            _add_impl(node, owner, is_shown and not is_hidden, result)
        elif own := text(field(node, "name")):
            name = within(owner, own)
            result.offers[name] = _offer(node, public)
            for derived in re.findall(
                r"\w+(?=[,)])", ",".join(re.findall(r"derive\([^)]*\)", marks))
            ):
                result.offers[f"{name}.impl {derived}"] = Offer(line(node), public)
            if node.type != "function_item":
                _read_items(field(node, "body"), name, public, result)
        marks = ""


def _add_impl(node: Node, owner: str, is_shown: bool, result: Interface) -> None:
    own, trait = (
        text(next(find(field(node, f), "type_identifier"), None)) for f in ("type", "trait")
    )
    name = within(owner, own)
    known = result.offers.get(name)
    if trait:
        result.offers[f"{name}.impl {trait}"] = Offer(line(node), bool(known and known.is_public))
    else:
        _read_items(field(node, "body"), name, is_shown and (not known or known.is_public), result)


def _add_uses(node: Node, owner: str, public: bool, result: Interface) -> None:
    for name in _used(field(node, "argument")) if public else ():
        if name.endswith("*"):
            result.wildcards.append(name)
        else:
            result.offers[within(owner, name)] = Offer(line(node), origin=NameOrigin("crate", name))


def _used(node: Node | None) -> Iterator[str]:
    if node and node.type in ("use_list", "scoped_use_list"):
        for each in parts(field(node, "list") or node):
            yield from _used(each)
    elif node:
        yield text(field(node, "alias") or field(node, "name") or node)


def _offer(node: Node, public: bool) -> Offer:
    if listed := field(node, "parameters"):
        taken = tuple(Parameter(_type(field(each, "type") or each)) for each in parts(listed))
        sort = "an async function" if re.match(r"[^(]*\basync ", text(node)) else "a function"
        form = f"{sort} that returns {_type(field(node, 'return_type')) or 'nothing'}"
        return Offer(line(node), public, taken, form)
    is_field = node.type == "field_declaration"
    return Offer(line(node), public, form=f"of type {_type(field(node, 'type'))}" * is_field)


def _type(node: Node | None) -> str:
    """Lifetimes and paths are left out, since they are mostly two spellings of one type."""
    written = re.sub(r"'\w+,?|\w+::|^mut ", "", text(node))
    return " ".join(written.replace("& ", "&").split()).replace("<>", "")
