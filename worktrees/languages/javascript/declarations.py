"""This module finds the names that JavaScript and TypeScript code defines and imports."""

from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.nodes import field, find, kind, parts, text, walk
from worktrees.languages.parsed import ParsedFile, unquote, within
from worktrees.languages.values import ImportedName, Symbol, SymbolKind

FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
)
_SIGNATURES = ("function_signature", "method_signature", "abstract_method_signature")
_TYPES = (
    *("class_declaration", "abstract_class_declaration", "interface_declaration"),
    *("type_alias_declaration", "enum_declaration", "internal_module"),
)
_FIELDS = ("field_definition", "public_field_definition", "property_signature")
_HOLDERS = ("export_statement", "ambient_declaration", "expression_statement")
_ACTIONS = (
    *("call_expression", "new_expression", "await_expression", "update_expression", "delete"),
    *("assignment_expression", "augmented_assignment_expression", "class", "spread_element"),
)
_BINDINGS = ("identifier", "shorthand_property_identifier_pattern")


def declares(file: ParsedFile, node: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
    if node.type in _HOLDERS:
        yield from ((each, owner) for each in parts(node))
    elif node.type in ("lexical_declaration", "variable_declaration"):
        for each in parts(node):
            value = field(each, "value")
            if kind(field(each, "name")) == "identifier":
                quiet = len(parts(node)) == 1 and _is_quiet(value)
                sort: SymbolKind = "function" if kind(value) in FUNCTIONS else "value"
                name = text(field(each, "name"))
                internal = quiet and _is_private(file, node, name)
                yield Symbol(name, owner, each, _extent(node), sort, internal)
    elif node.type in (*FUNCTIONS, *_SIGNATURES, *_TYPES, *_FIELDS):
        name = text(field(node, "name") or field(node, "property"))
        sort = "type" if node.type in _TYPES else "value" if node.type in _FIELDS else "function"
        quiet = node.type in (*FUNCTIONS, "interface_declaration", "type_alias_declaration")
        if name:
            internal = quiet and _is_private(file, node, name)
            yield Symbol(name, owner, node, _extent(node), sort, internal)
        if sort == "type":
            yield from ((each, within(owner, name)) for each in parts(field(node, "body")))


def outermost_functions(file: ParsedFile) -> list[Symbol]:
    """With those that declare no name, such as `module.exports = function () {}`."""
    found: list[Symbol] = []
    for node in file.find(*FUNCTIONS):
        if not found or node.start_byte >= found[-1].node.end_byte:
            found.append(Symbol(text(field(node, "name")), "", node, (node,), "function"))
    return found


def find_imports(file: ParsedFile) -> Iterator[ImportedName]:
    for node in file.find("import_statement", "export_statement", "call_expression"):
        if node.type != "call_expression":
            yield from imported(node)
        elif text(field(node, "function")) in ("require", "import") and file.arguments(node):
            holder = node.parent
            while holder and holder.type in ("await_expression", "member_expression"):
                holder = holder.parent
            target = field(holder, "name") if kind(holder) == "variable_declarator" else None
            module = unquote(text(file.arguments(node)[0]))
            names = [text(each) for each in find(target, *_BINDINGS)]
            yield from (ImportedName(module, name, node) for name in names or [""])


def imported(statement: Node) -> Iterator[ImportedName]:
    """The full name is the module's, followed by `:name` for one of its exports."""
    module = unquote(text(field(statement, "source")))
    clauses = [each for each in parts(statement) if each.type == "import_clause"]
    types = ":type" * any(each.type == "type" for each in statement.children)
    is_plain = bool(types) or module.startswith("node:")
    names = [
        (text(field(each.parent, "name")) or kind(each.parent), text(each))
        for clause in clauses
        for each in find(clause, "identifier")
        if field(each.parent, "alias") in (None, each)
    ]
    for name, bound in names:
        name = {"import_clause": "default", "namespace_import": "*"}.get(name, name)
        plain = is_plain and "$" not in bound
        yield ImportedName(f"{module}:{name}{types}", bound, statement, plain)
    if not names and (module or statement.type == "import_statement"):
        yield ImportedName(module, "", statement)


def _extent(node: Node) -> tuple[Node, ...]:
    return (node.parent if node.parent and node.parent.type in _HOLDERS else node,)


def _is_quiet(value: Node | None) -> bool:
    return not any(n.type in _ACTIONS for n in walk(value, lambda each: each.type in FUNCTIONS))


def _is_private(file: ParsedFile, node: Node, name: str) -> bool:
    """What a plain script declares is global, so only a module has private names."""
    if node.parent != file.root:
        return name.startswith("#")
    return b"export" in file.data and not file.path.endswith(".d.ts")
