"""This module finds the names that Python code defines and imports."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.nodes import field, find, kind, parts, text, walk
from worktrees.languages.parsed import ParsedFile, within
from worktrees.languages.values import ImportedName, Symbol

IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
ACTIONS = ("call", "named_expression", "await", "yield", "lambda", "for_in_clause")
"""An expression without these computes a value and does no more."""

_HOLDERS = (
    *("block", "if_statement", "elif_clause", "else_clause", "try_statement", "except_clause"),
    *("finally_clause", "with_statement"),
)
# Listed here, since `sys.stdlib_module_names` differs between versions and has `antigravity`.
_PLAIN_MODULES = re.compile(
    r"abc|argparse|base64|bisect|collections|contextlib|copy|csv|dataclasses|datetime|decimal"
    r"|enum|fractions|functools|glob|hashlib|heapq|inspect|io|itertools|json|logging|math|numbers"
    r"|operator|os|pathlib|pprint|random|re|shutil|statistics|string|struct|subprocess|sys"
    r"|tempfile|textwrap|threading|time|traceback|types|typing|unicodedata|uuid|warnings"
)


def defined(statement: Node) -> Node:
    """The function or class without its decorators, or what an expression statement holds."""
    if statement.type == "expression_statement" and len(inner := parts(statement)) == 1:
        return inner[0]
    return field(statement, "definition") or statement


def decorators(node: Node) -> list[Node]:
    """The expressions that decorate a function or a class."""
    around = parts(node.parent) if kind(node.parent) == "decorated_definition" else []
    return [value for each in around if each.type == "decorator" for value in parts(each)]


def keywords(node: Node) -> set[str]:
    """The keyword arguments that a function's decorators are given."""
    given = (part for each in decorators(node) for part in parts(field(each, "arguments")))
    return {text(field(each, "name")) for each in given if each.type == "keyword_argument"}


def is_bare_string(node: Node) -> bool:
    if node.type != "expression_statement" or node.child_count != 1:
        return False
    value = node.children[0]
    return value.type in ("string", "concatenated_string") and not any(find(value, "interpolation"))


def declares(statement: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
    node = defined(statement)
    name = text(field(node, "name") or field(node, "left"))
    if node.type == "function_definition":
        quiet = node == statement and _is_quiet(field(node, "parameters"))
        internal = quiet and _is_private(name, statement, owner)
        yield Symbol(name, owner, node, (statement,), "function", internal)
    elif node.type == "class_definition":
        members = map(defined, parts(field(node, "body")))
        quiet = all(each.type in ("function_definition", "string") for each in members)
        quiet = quiet and not field(node, "superclasses") and not any(find(statement, "decorator"))
        internal = quiet and _is_private(name, statement, owner)
        yield Symbol(name, owner, node, (statement,), "type", internal)
        yield from ((each, within(owner, name)) for each in parts(field(node, "body")))
    elif node.type == "type_alias_statement":
        yield Symbol(name.partition("[")[0], owner, node, (statement,), "type")
    elif node.type == "assignment" and kind(field(node, "left")) == "identifier":
        value = field(node, "right")
        quiet = not owner and kind(value) != "assignment" and _is_quiet(value)
        internal = quiet and _is_private(name, statement, owner)
        yield Symbol(name, owner, node, (statement,), "value", internal)
    elif node.type in _HOLDERS:
        yield from ((each, owner) for each in parts(node))


def imported(file: ParsedFile, statement: Node) -> Iterator[ImportedName]:
    future = statement.type == "future_import_statement"
    module = "__future__" if future else text(field(statement, "module_name"))
    stars = [each for each in parts(statement) if each.type == "wildcard_import"]
    for each in (*statement.children_by_field_name("name"), *stars):
        name, alias = text(field(each, "name") or each), text(field(each, "alias"))
        full = within(module.lstrip("."), name)
        is_plain = bool(_PLAIN_MODULES.fullmatch((module or name).partition(".")[0]))
        # A package's `__init__` imports for its users, and so does `import a as a`.
        is_plain &= not stars and alias != name and not file.path.endswith("__init__.py")
        yield ImportedName(full, alias or name.partition(".")[0], statement, is_plain)


def _is_quiet(node: Node | None) -> bool:
    return not any(each.type in ACTIONS for each in walk(node))


def _is_private(name: str, statement: Node, owner: str) -> bool:
    """A base class may call a method that nothing here names, as may a protocol like `_repr_`."""
    if not name.startswith("_") or name.endswith("_"):
        return False
    around = statement.parent.parent if owner and statement.parent else None
    return not owner or (kind(around) == "class_definition" and not field(around, "superclasses"))
