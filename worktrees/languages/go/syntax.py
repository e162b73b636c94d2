"""`GoFile` reads Go."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

import tree_sitter_go
from tree_sitter import Node

from worktrees.languages.go import tests
from worktrees.languages.node_kinds import NodeKinds
from worktrees.languages.nodes import edge, field, find, parts, text
from worktrees.languages.parsed import ParsedFile, unquote
from worktrees.languages.values import DeclaredTest, ImportedName, Piece, Readers, Symbol

_GROUPS = ("const_declaration", "var_declaration", "var_spec_list", "type_declaration")
_LINE_LISTS = (
    *("source_file", "block", "statement_list", "field_declaration_list", "interface_type"),
    *("import_spec_list", "expression_switch_statement", "type_switch_statement"),
    *("select_statement", *_GROUPS),
)
_ENDS_STATEMENT = {")", "]", "}", "++", "--", "return", "break", "continue", '"', "`"}
# Other packages may register a driver, a format or a handler when they are imported.
_PLAIN_PACKAGE = re.compile(
    r"bufio|bytes|cmp|context|errors|fmt|io|log|maps|math|os|path(/filepath)?|reflect|regexp"
    r"|slices|sort|strconv|strings|sync|time|unicode(/utf8)?"
)
# The last part of a file's name can confine it to a system, a processor or the tests.
_CONSTRAINED = re.compile(
    r"^[_.]|_(test|aix|android|darwin|dragonfly|\w+bsd|hurd|illumos|ios|js|linux|nacl|plan9|solaris"
    r"|wasip1|windows|zos|386|(amd|arm|loong|mips|ppc|riscv|s390|sparc)\w*|wasm)(\.|$)"
)


class GoFile(ParsedFile):
    language = "go"
    grammar = staticmethod(tree_sitter_go.language)
    tests_share_process = True
    directives = re.compile(r"^//(go:|export |extern |line |sys)|^/\*line |^//\s*\+\w")
    kinds = NodeKinds(
        strings=("interpreted_string_literal", "raw_string_literal", "rune_literal"),
        numbers=("int_literal", "float_literal"),
        functions=("function_declaration", "method_declaration", "func_literal"),
        blocks=("block", "statement_list"),
        chains={
            "selector_expression": ("operand", "field"),
            "call_expression": ("function", ""),
            "index_expression": ("operand", ""),
        },
        assignments={
            "const_spec": ("name", "value"),
            "var_spec": ("name", "value"),
            "short_var_declaration": ("left", "right"),
            "assignment_statement": ("left", "right"),
        },
        wrappers=(
            *("parenthesized_expression", "expression_statement", "expression_list"),
            "literal_element",
        ),
        cases=("expression_case",),
        sequences=("expression_list",),
        tables=("literal_value",),
        comma_lists=("argument_list", "parameter_list", "literal_value", "type_parameter_list"),
        equality_methods={"Equal": "true", "Equals": "true"},
    )

    def declares(self, node: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
        name = text(field(node, "name"))
        private = name[:1].islower() and name not in ("init", "main")
        if node.type in _GROUPS:
            yield from ((each, owner) for each in parts(node))
        elif node.type in self.kinds.functions:
            receiver = next(find(field(node, "receiver"), "type_identifier"), None)
            yield Symbol(name, text(receiver), node, (node,), "function", private)
        elif node.type in ("type_spec", "type_alias"):
            yield Symbol(name, owner, node, (_whole(node),), "type", private)
        elif node.type in ("const_spec", "var_spec"):
            names = [each for each in node.children_by_field_name("name") if each.is_named]
            acts = any(find(node, "call_expression", "unary_expression"))
            # A constant in a group may count for `iota`, or lend its value to the next.
            alone = len(names) == 1 and _whole(node) != node
            for each in names:
                internal = private and alone and not acts
                yield Symbol(text(each), owner, node, (_whole(node),), "value", internal)

    def find_imports(self) -> Iterable[ImportedName]:
        return map(_imported, self.find("import_spec"))

    def find_tests(self) -> Iterable[DeclaredTest]:
        return tests.find_tests(self)

    def lasting_effects(self) -> Iterator[Node]:
        return tests.lasting_effects(self)

    def essence(self, node: Node, readers: Readers | None) -> Sequence[Piece] | None:
        match node.type:
            case "comment" if self._compiles_c or self._is_in_example(node):
                return [text(node)]
            case "comment" if self.directives.search(text(node)):
                # A blank line after it, or an indent before it, can switch it on or off.
                is_apart = self.data.startswith(b"\n\n", node.end_byte)
                return [f"{text(node)} {is_apart} {node.start_point[1] == 0}"]
            case "interpreted_string_literal" | "raw_string_literal" if "\\" not in text(node):
                return [f"={text(node)[1:-1]}"]
            case "import_declaration" if readers and not self._compiles_c:
                specs = map(_imported, find(node, "import_spec"))
                return [each if each.is_plain else each.node for each in specs]
        return None

    def is_layout(self, token: Node, parent: Node) -> bool:
        return text(token) in (";", "\n", "") and parent.type in _LINE_LISTS

    def break_matters(self, parent: Node, before: Node, after: Node) -> bool:
        last = edge(before, -1)
        is_listed = parent.type in _LINE_LISTS and after.type != "{"
        return not is_listed and (last.is_named or last.type in _ENDS_STATEMENT)

    def may_move_to(self, path: str) -> bool | None:
        """A package is its folder. Its files' names give the order in which they start."""
        old, new = PurePosixPath(self.path), PurePosixPath(path)
        if old.parent != new.parent or any(_CONSTRAINED.search(p.stem) for p in (old, new)):
            return False
        variables = (s.node for s in self.symbols if s.node.type == "var_spec")
        starts = any(any(find(node, "call_expression")) for node in variables)
        return not starts and all(symbol.name != "init" for symbol in self.symbols)

    @cached_property
    def _compiles_c(self) -> bool:
        return any(each.full == "C" for each in self.imports)

    def _is_in_example(self, comment: Node) -> bool:
        """An example's comments say what it must print."""
        top = self.root.child_with_descendant(comment)
        return text(field(top, "name")).startswith("Example")


def _whole(spec: Node) -> Node:
    """The declaration, if it declares nothing else."""
    holder = spec.parent
    return holder if holder and holder.type.endswith("declaration") and _lone(holder) else spec


def _lone(declaration: Node) -> bool:
    return len(parts(declaration)) == 1


def _imported(spec: Node) -> ImportedName:
    path, alias = unquote(text(field(spec, "path"))), text(field(spec, "name"))
    is_plain = alias not in ("_", ".") and bool(_PLAIN_PACKAGE.fullmatch(path))
    return ImportedName(path, alias or path.rpartition("/")[2], spec, is_plain)
