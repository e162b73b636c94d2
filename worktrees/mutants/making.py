"""`make_mutants` picks one small fault for each changed line, and none in logging or messages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from worktrees.coverage.points import ChangedFile, is_statement
from worktrees.languages.nodes import field, last_line, line, parts, text, walk
from worktrees.languages.parsed import ParsedFile

LANGUAGES = ("python", "javascript", "typescript", "go", "rust")
_PAIRS = "==:!= ===:!== <:>= >:<= and:or &&:|| +:- *:/ +=:-= is:is_not in:not_in"
_SWAPS = {
    old.replace("_", " "): new.replace("_", " ")
    for pair in _PAIRS.split()
    for old, new in (pair.split(":"), pair.split(":")[::-1])
} | {"//": "*", "%": "*", "??": "&&", "*=": "+="}
_OPERATIONS = {
    *("binary_expression", "binary_operator", "boolean_operator", "comparison_operator"),
    *("augmented_assignment", "augmented_assignment_expression", "compound_assignment_expr"),
    "assignment_statement",
}
_TRUTHS = {"True": "False", "False": "True", "true": "false", "false": "true"}
_CONDITIONS = {"if_statement", "elif_clause", "if_expression", "ternary_expression"}
_NOTHING = {
    "python": "None",
    "javascript": "undefined",
    "typescript": "(undefined as any)",
    "rust": "Default::default()",
}
_SAYS = re.compile(
    r"(^|[._])(log(ger|ging)?|console|warn(ings?)?|debug|trace|e?print(ln|f)?|sleep|panic)($|\.)"
    r"|(Error|Exception|Warning|Errorf|errors\.New)$",
    re.IGNORECASE,
)
_MESSAGE = re.compile(r"(?i)\w*(msg|message|warning)\s*:?=")
_ARID = {
    *("type", "type_annotation", "decorator", "parameters", "formal_parameters", "attribute_item"),
    *("macro_invocation", "assert_statement", "string", "template_string", "type_arguments"),
}


@dataclass(frozen=True)
class Mutant:
    file: ChangedFile
    line: int
    statement: int
    """The first line of the statement that it is in."""
    start: int
    end: int
    replacement: str
    in_function: bool
    of_constant: bool
    """It alters a value that is only returned or assigned, so its death shows no logic."""

    @property
    def source(self) -> bytes:
        """The whole file. No line moves."""
        data = self._data
        lost = data.count(b"\n", self.start, self.end) - self.replacement.count("\n")
        return data[: self.start] + self.replacement.encode() + b"\n" * lost + data[self.end :]

    @property
    def description(self) -> str:
        sides = self._data[self.start : self.end].decode(errors="replace"), self.replacement
        return " → ".join(f"`{' '.join(side.split())[:60]}`" for side in sides)

    @property
    def _data(self) -> bytes:
        return self.file.code.data if self.file.code else b""


def make_mutants(file: ChangedFile) -> list[Mutant]:
    code = file.code
    if not code or code.language not in LANGUAGES:
        return []
    tests = {test.node for test in code.tests}
    best: dict[int, tuple[int, Node, str]] = {}
    nodes = list(walk(code.root, lambda each: each in tests or _is_arid(code, each, file)))
    for node in nodes:
        for rank, target, replacement in _faults(code, node):
            number = line(target)
            if number in file.lines and (number not in best or rank < best[number][0]):
                best[number] = rank, target, replacement
    # A changed argument on a line of its own may offer no fault, where its statement does.
    changed = set(file.statements)
    for node in filter(changed.__contains__, nodes):
        if best.keys().isdisjoint(range(line(node), last_line(node) + 1)):
            best |= {line(fault[1]): fault for fault in _statement_faults(code, node)}
    return [_mutant(file, code, *best[number][1:]) for number in sorted(best)]


def _mutant(file: ChangedFile, code: ParsedFile, node: Node, replacement: str) -> Mutant:
    around = [node]
    while parent := around[-1].parent:
        around.append(parent)
    statement = next(filter(is_statement, around), node)
    inside = any(each.type in code.kinds.functions for each in around[1:])
    inner = code.unwrap(statement)
    value = field(inner, "right") if inner.type in code.kinds.assignments else inner
    uses_names = any(each.type in code.kinds.names for each in walk(value))
    place = line(node), line(statement), node.start_byte, node.end_byte
    return Mutant(file, *place, replacement, inside, not uses_names)


def _is_arid(code: ParsedFile, node: Node, file: ChangedFile) -> bool:
    rows = range(line(node), node.end_point[0] + 2)
    if node.type in _ARID or not any(row in file.lines for row in rows):
        return True
    if node.type == "if_statement" and re.search(
        "TYPE_CHECKING|__name__", text(field(node, "condition"))
    ):
        return True
    if node.type == "mod_item":
        return text(field(node, "name")) in ("test", "tests")
    if node.parent and node.parent.type in code.kinds.raises:
        return True
    if not is_statement(node):
        return _only_says(code, node)
    inner = code.unwrap(node)
    return _only_says(code, inner) or bool(_MESSAGE.match(text(node)[:80]))


def _only_says(code: ParsedFile, node: Node) -> bool:
    if node.type not in code.kinds.calls:
        return False
    name = code.dotted(node)
    return bool(_SAYS.search(name)) and not name.lower().startswith(("math.", "np."))


def _faults(code: ParsedFile, node: Node) -> Iterator[tuple[int, Node, str]]:
    """Each has a rank, and the lowest on a line is used."""
    is_python = code.language == "python"
    if node.type in _OPERATIONS and not any(p.type in code.kinds.strings for p in parts(node)[:1]):
        for token in node.children:
            if not token.is_named and token.type in _SWAPS:
                yield 0, token, _SWAPS[token.type]
    if node.type in _CONDITIONS and (test := field(node, "condition")):
        negated = f"(not ({text(test)}))" if is_python else f"(!({text(test)}))"
        if not test.type.startswith("let_"):
            yield 1, test, negated
    if node.is_named and not node.named_child_count and text(node) in _TRUTHS:
        yield 3, node, _TRUTHS[text(node)]
    if node.type in code.kinds.numbers and node.is_named and re.fullmatch(r"\d{1,18}", text(node)):
        yield 4, node, str(int(text(node)) + 1)
    if node.type == "arrow_function" and (body := field(node, "body")):
        is_value = body.type not in ("statement_block", *code.kinds.functions)
        if is_value and not _only_says(code, body) and text(body) not in ("undefined", "null"):
            yield 5, body, _NOTHING[code.language]
    if is_statement(node):
        yield from _statement_faults(code, node)


def _statement_faults(code: ParsedFile, node: Node) -> Iterator[tuple[int, Node, str]]:
    inner, nothing = code.unwrap(node), _NOTHING.get(code.language)
    skip = "pass" if code.language == "python" else "{}"
    is_call = node.type == "expression_statement" and inner.type in code.kinds.calls
    if is_call or inner.type in (*code.kinds.raises, "break_statement", "continue_statement"):
        yield 2, node, skip
    elif nothing:
        declared = parts(inner)[0] if inner.type == "lexical_declaration" else inner
        values = [field(declared, name) for name in ("right", "value")]
        if inner.type in code.kinds.returns:
            values = [*parts(inner)[:1]]
        elif declared.type not in (*code.kinds.assignments, "variable_declarator"):
            is_result = code.kinds.gives_last_value and inner.type in code.kinds.calls
            values = [node] if is_result else []
        for value in filter(None, values):
            defines = value.type in code.kinds.functions or text(value).startswith("require(")
            if not defines and text(value) not in (nothing, "null"):
                yield 5, value, nothing
