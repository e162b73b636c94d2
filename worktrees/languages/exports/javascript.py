"""This module reads what a JavaScript or TypeScript module exports, as ESM or as CommonJS."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from worktrees.languages.constructs.calls import squeezed
from worktrees.languages.exports.offers import Interface, NameOrigin, Offer, Parameter
from worktrees.languages.nodes import field, find, kind, line, parts, text
from worktrees.languages.parsed import ParsedFile, unquote, within

_HIDDEN = re.compile(r"((static|readonly|abstract|override) )*private |[#_]")


def read(file: ParsedFile) -> Interface:
    result = Interface()
    values = {s.name: squeezed(field(s.node, "value")) for s in file.symbols if s.kind == "value"}
    declared = _declared(file, values)
    result.offers = {name: replace(each, is_public=False) for name, each in declared.items()}
    for each in file.imports:
        module, _, name = each.full.removesuffix(":type").partition(":")
        origin = NameOrigin(module, name or each.bound)
        result.offers.setdefault(each.bound, Offer(line(each.node), False, origin=origin))
    local = dict(result.offers)
    for name, node, source in _exports(file):
        if name == "*":
            result.wildcards.append(source)
        elif source:
            result.offers[name] = Offer(line(node), origin=NameOrigin(source, text(node)))
        else:
            own = text(field(node, "name") or node)
            offer = local.get(own) or _offer(node, values)
            result.offers[name] = replace(offer, is_public=not name.startswith("_"))
            members = {k: v for k, v in declared.items() if k.startswith(f"{own}.")}
            result.offers |= {name + key[len(own) :]: each for key, each in members.items()}
    return result


def _declared(file: ParsedFile, values: dict[str, str]) -> dict[str, Offer]:
    found: dict[str, Offer] = {}
    for symbol in file.symbols:
        name = within(symbol.owner, symbol.name)
        hidden = symbol.owner and (_HIDDEN.match(text(symbol.node)) or _HIDDEN.match(symbol.name))
        offer = _offer(field(symbol.node, "value") or symbol.node, values)
        if name in found and symbol.node.type.endswith("signature"):
            offer = Offer(symbol.line)  # Overloads are not compared.
        if not text(symbol.node).startswith("set "):
            found[name] = replace(offer, line=symbol.line, is_public=not hidden)
        for member in parts(field(symbol.node, "body")) if "enum" in symbol.node.type else ():
            found[within(name, text(field(member, "name") or member))] = Offer(line(member))
    for node in _assignments(file):
        if match := re.fullmatch(r"(\w+)\.prototype\.([a-zA-Z]\w*)", text(field(node, "left"))):
            found[f"{match[1]}.{match[2]}"] = _offer(field(node, "right") or node, values)
    return found


def _assignments(file: ParsedFile) -> Iterator[Node]:
    for node in map(file.unwrap, parts(file.root)):
        link: Node | None = node
        if node.type.endswith("declaration") and parts(node):
            link = field(parts(node)[0], "value")
        while link and link.type == "assignment_expression":
            yield link
            link = field(link, "right")


def _exports(file: ParsedFile) -> Iterator[tuple[str, Node, str]]:
    """Each name, with the node that it stands for and the module that it comes from, if any."""
    for statement in (each for each in parts(file.root) if each.type == "export_statement"):
        source, declaration = (
            unquote(text(field(statement, "source"))),
            field(statement, "declaration"),
        )
        if any(child.type in ("default", "=") for child in statement.children):
            yield "default", declaration or parts(statement)[-1], ""
        elif declaration:
            inner = (
                parts(declaration)[0] if declaration.type == "ambient_declaration" else declaration
            )
            for each in [inner] if field(inner, "name") else parts(inner):
                names = find(
                    field(each, "name"),
                    "identifier",
                    "type_identifier",
                    "shorthand_property_identifier_pattern",
                )
                yield from ((text(name), name, "") for name in names)
        elif named := list(find(statement, "export_specifier", "namespace_export")):
            for each in named:
                yield (
                    text(parts(each)[-1] if parts(each) else each),
                    field(each, "name") or each,
                    source,
                )
        elif source:
            yield "*", statement, source
    for node in _assignments(file):
        yield from _common_exports(text(field(node, "left")), field(node, "right") or node)


def _common_exports(target: str, value: Node) -> Iterator[tuple[str, Node, str]]:
    if match := re.fullmatch(r"(?:module\.)?exports\.(\w+)", target):
        yield match[1], value, ""
    elif target == "module.exports" and value.type != "object":
        yield "default", value, ""
    elif target == "module.exports":
        for each in parts(value):
            if each.type == "spread_element":
                yield "*", each, unquote(text(next(find(each, "string"), each)))
            else:
                name = field(each, "key") or field(each, "name") or each
                yield unquote(text(name)), field(each, "value") or each, ""


def _offer(node: Node, values: dict[str, str]) -> Offer:
    listed = field(node, "parameters")
    if not listed and not field(node, "parameter"):
        clauses = (p for p in parts(node) if p.type in ("class_heritage", "extends_type_clause"))
        bases = (text(b) for c in clauses for b in find(c, "identifier", "type_identifier"))
        return Offer(line(node), bases=tuple(bases))
    words = {child.type for child in node.children}
    if "get" in words:
        return Offer(line(node), form="a property")
    nodes = parts(listed) if listed else [field(node, "parameter") or node]
    taken = tuple(each for one in nodes for each in _parameters(one, values))
    is_async = "async" in words or text(field(node, "return_type")).startswith(": Promise")
    overrides = "override_modifier" in words or f"super.{text(field(node, 'name'))}(" in text(node)
    return Offer(
        line(node), True, taken, "async" if is_async else "a function", overrides=overrides
    )


def _parameters(node: Node, values: dict[str, str]) -> Iterator[Parameter]:
    """An object that is taken apart gives its keys as named parameters, after its own place."""
    target = field(node, "pattern") or field(node, "left") or node
    value = squeezed(field(node, "value") or field(node, "right"))
    # JavaScript lets a caller leave out any argument, and TypeScript only those marked.
    default = values.get(value) or value or (None if node.type == "required_parameter" else "")
    if target.type == "rest_pattern":
        yield Parameter(text(target), "", is_rest=True)
    elif target.type == "object_pattern":
        yield Parameter("{…}", default)
        for each in parts(target):
            key = text(field(each, "key") or field(each, "left") or each)
            stated = squeezed(field(each, "right") or field(each, "value", "right"))
            is_rest = kind(each) == "rest_pattern"
            yield Parameter(key, values.get(stated) or stated, False, True, is_rest)
    elif text(target) != "this":
        yield Parameter(text(target), default)
