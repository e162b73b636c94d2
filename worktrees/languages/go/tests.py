"""This module finds Go's tests, and what they do to the rest of their package."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.nodes import field, find, parts, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.values import DeclaredTest

_TEST = re.compile(r"(Test(?!Main$)|Fuzz)(?![a-z])\w*")
_ASSERTION = re.compile(
    r"(?!(fmt|errors|log|slog|http|status)\.).*\.(Fatal|Error|Fail)(f|Now)?"
    r"|(.*\.)?([aA]ssert|[eE]xpect|[rR]equire|[sS]hould)\w*(\.(?!New$).+)?|(is|qt)\.(?!New$).+"
)
_OUTPUT = re.compile(r"//\s*(unordered )?output:", re.IGNORECASE)
_DECLARATIONS = {
    "var_spec": "name",
    "parameter_declaration": "name",
    "short_var_declaration": "left",
    "range_clause": "left",
}


def find_tests(file: ParsedFile) -> Iterator[DeclaredTest]:
    for symbol in (each for each in file.symbols if each.kind == "function"):
        name, node, body = symbol.name, symbol.node, field(symbol.node, "body")
        if _TEST.fullmatch(name):
            checks = _assertions(file, body)
            # A suite's method is reported as a subtest of whichever test starts the suite.
            exact = not symbol.owner
            yield DeclaredTest(name, symbol.owner, node, (node,), body, checks, exact)
        elif name.startswith("Example"):
            outputs = tuple(each for each in find(body, "comment") if _OUTPUT.match(text(each)))
            if outputs:
                yield DeclaredTest(name, "", node, (node,), body, outputs)


def lasting_effects(file: ParsedFile) -> Iterator[Node]:
    """A package's tests share a process, and with it every variable that they do not declare."""
    declared = {"_"} | {
        text(name)
        for node in file.find(*_DECLARATIONS)
        for names in node.children_by_field_name(_DECLARATIONS[node.type])
        for name in find(names, "identifier")
    }
    for node in file.find("assignment_statement", "inc_statement", "dec_statement"):
        targets = parts(field(node, "left") or node)
        if {file.dotted(target).partition(".")[0] for target in targets} - declared - {""}:
            yield node
    for symbol in file.symbols:
        is_untyped = symbol.name == "_" and not field(symbol.node, "type")
        if is_untyped or symbol.name in ("TestMain", "init"):
            yield symbol.node


def _assertions(file: ParsedFile, body: Node | None) -> tuple[Node, ...]:
    found: list[Node] = []
    for call in find(body, "call_expression"):
        name = file.dotted(call)
        is_message = name.endswith(".Error") and not file.arguments(call)  # as in `err.Error()`
        is_link = bool(found) and found[-1].start_byte == call.start_byte
        if _ASSERTION.fullmatch(name) and not is_message and not is_link:
            found.append(call)
    return tuple(found)
