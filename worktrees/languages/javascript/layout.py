"""This module sets aside what a formatter of JavaScript changes: quotes, brackets and lines."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from worktrees.languages.nodes import edge, field, kind, parts, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.running_form import group
from worktrees.languages.values import Piece

_WHOLE_EXPRESSION = (
    *("return_statement", "throw_statement", "variable_declarator", "arguments", "array", "pair"),
    *("arrow_function", "jsx_expression", "parenthesized_expression"),
)
_ELEMENTS = ("jsx_element", "jsx_self_closing_element")
_STATEMENT_LISTS = ("program", "statement_block", "switch_case", "switch_default", "class_body")
# The language puts a semicolon after the first of these, and before the second, at a line break.
_ENDS_LINE = {
    *("return", "throw", "yield", "break", "continue", "async", "using"),
    *("type", "abstract", "declare", "namespace", "module", "interface"),
}
_STARTS_LINE = {"=>", "++", "--", "!", "as", "satisfies", "type_arguments"}


def essence(file: ParsedFile, node: Node) -> Sequence[Piece] | None:
    match node.type:
        case "string" if node.is_named:
            body = text(node)[1:-1]
            if kind(node.parent) != "jsx_attribute":  # where a backslash is a backslash
                body = re.sub(r"""\\(["'])|(\\.)""", r"\1\2", body, flags=re.DOTALL)
            return [f"'{body}"]
        case "template_string" if not re.search(r"[\\\n$]", text(node)):
            is_value = kind(node.parent) in (*_WHOLE_EXPRESSION, "binary_expression")
            return [f"'{text(node)[1:-1]}"] if is_value else None
        case "parenthesized_expression" if len(inner := parts(node)) == 1:
            is_idle = kind(node.parent) in _WHOLE_EXPRESSION or inner[0].type in _ELEMENTS
            is_block = kind(node.parent) == "arrow_function" and edge(inner[0], 0).type == "{"
            return node.children[1:-1] if is_idle and not is_block else None
        case "formal_parameters" if kind(node.parent) == "arrow_function":
            return _lone_parameter(node)
        case "jsx_element":
            return group(node.type, _contents(file, node))
    return None


def break_matters(parent: Node, before: Node, after: Node) -> bool:
    if parent.type in _STATEMENT_LISTS:
        runs_on = text(edge(after, 0))[:1] in tuple("([`/+-*<")
        return runs_on and edge(before, -1).type not in (";", "{", ":")
    if parent.type in ("array_type", "lookup_type"):
        return after.type == "["
    return before.type in _ENDS_LINE or after.type in _STARTS_LINE


def _lone_parameter(node: Node) -> list[Node] | None:
    """`(a) => b` is `a => b`."""
    inner = node.named_children
    if len(inner) != 1:
        return None
    name = (field(inner[0], "pattern") if inner[0].child_count == 1 else None) or inner[0]
    return [name] if name.type == "identifier" else None


def _contents(file: ParsedFile, element: Node) -> Iterator[Piece]:
    """The text comes from the file, since the tree drops some white space that is shown."""
    position = element.start_byte
    for child in element.children:
        if child.type not in ("jsx_text", "html_character_reference") and not child.is_extra:
            written = file.data[position : child.start_byte].decode(errors="replace")
            lines = re.split(r"(?<![ \t])[ \t]*\n[ \t\n]*", written)
            if shown := " ".join(filter(None, lines)):
                yield f">{shown}"
            position = child.end_byte
            is_comment = child.type == "jsx_expression" and not parts(child)
            yield from child.named_children if is_comment else [child]
