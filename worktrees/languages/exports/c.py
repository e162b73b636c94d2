"""This module reads what a C header declares. A `.c` file offers nothing of its own."""

from tree_sitter import Node

from worktrees.languages.constructs.calls import ancestors
from worktrees.languages.exports.offers import Interface, Offer, Parameter
from worktrees.languages.nodes import field, find, line, parts, text, walk
from worktrees.languages.parsed import ParsedFile

_DECLARATIONS = (
    *("declaration", "function_definition", "type_definition", "enumerator", "preproc_def"),
    "preproc_function_def",
)


def read(file: ParsedFile) -> Interface:
    result = Interface(is_typed=True)
    for node in file.find(*_DECLARATIONS) if file.path.endswith(".h") else ():
        is_guard = node.type == "preproc_def" and not field(node, "value")
        if is_guard or any(each.type == "compound_statement" for each in ancestors(node)):
            continue
        declarator = field(node, "declarator") or field(node, "name")
        name = text(next(find(declarator, "identifier", "type_identifier"), None))
        listed = field(next(find(declarator, "function_declarator"), None), "parameters")
        types = (_type(each) for each in parts(listed))
        taken = tuple(Parameter(each) for each in types if each != "void") if listed else None
        stars = "*" * text(declarator).partition(name or " ")[0].count("*")
        form = f"a function that returns {text(field(node, 'type'))}{stars}" if listed else ""
        result.offers[name] = Offer(line(node), bool(name) and name[0] != "_", taken, form)
    return result


def _type(parameter: Node) -> str:
    tokens = (each for each in walk(parameter) if not each.child_count)
    return " ".join(text(t) for t in tokens if t.type not in ("identifier", "const", "comment"))
