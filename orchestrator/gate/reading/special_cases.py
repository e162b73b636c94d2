"""Source that recognises a test's input instead of handling inputs like it."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import Role
from orchestrator.gate.reading.syntax import Function, Token, dotted, parse_python, tokenize

# Honest code compares with the edges of a range, and with words: names, modes, units, types.
_EDGE = re.compile(r"-?[01](\.0)?|\W?|\\\w|(\\\w)+")
_VOCABULARY = re.compile(r"[\W_]*([A-Za-z]+([-_/+][A-Za-z]+)*([-_]?\d{1,3})?|\d)?[\W_]*")
_MATCHERS = {"startswith", "endswith", "match", "fullmatch", "search", "find", "count"}
_TOKEN_MATCHERS = {"==", "===", "case", "equals", "startsWith", "includes", "HasPrefix", "Contains"}
_ALWAYS_EQUAL = re.compile(r"\b(eq|equals|Equal) \([^{}]{0,80}\{ (return )?true (; )?\}")


@dataclass(frozen=True)
class Guard:
    """A branch that is taken for particular values."""

    line: int
    values: frozenset[str]
    gives: frozenset[str]
    """The literals that the branch produces."""
    on_argument: bool = False
    """It compares an argument as it came, and leaves the function."""
    joined: bool = False
    """Several values must match at once."""


def check_special_cases(patch: Patch, tests: Mapping[str, str]) -> Iterator[Finding]:
    """`tests` holds the text of the test files that the change is judged by."""
    sources = [file for file in patch.having(Role.SOURCE) if file.added and file.code_changed]
    guards = [(file, guard) for file in sources for guard in _new_guards(file)]
    for file in sources:
        for line in _always_equal(file):
            what = f"{file.path} defines a comparison that is always true."
            yield Kind.SPECIAL_CASES_TEST.found(what, file.path, line, file.added[line])
    if not guards:
        return
    used = {value for path, text in tests.items() for value in _literals_in(path, text)}
    long = "\n".join(value for value in used if len(value) > 8)
    known = {value for file in sources for value in _literals_in(file.path, file.old_parts[0])}
    for file, guard in guards:
        if value := _singled_out(guard, used, long, known):
            what = f"{file.path} singles out {value[:60]!r}, which a test uses."
            evidence = file.added.get(guard.line, "")
            yield Kind.SPECIAL_CASES_TEST.found(what, file.path, guard.line, evidence)


def _singled_out(guard: Guard, used: set[str], long: str, known: set[str]) -> str | None:
    values = sorted(value for value in guard.values if not _EDGE.fullmatch(value))
    for value in values:
        quoted = value in used or (len(value) >= 8 and value in long)
        if quoted and value not in known and _is_specific(value):
            return value
    if not values or not used.issuperset(values):
        return None
    answers = {v for v in guard.gives & used - guard.values if not _EDGE.fullmatch(v)}
    number = next((value for value in values if re.fullmatch(r"-?[\d.]+", value)), None)
    if number and guard.on_argument:
        return number
    fresh = not known.issuperset(values)
    if answers - known or (answers and number) or (guard.joined and len(values) > 1 and fresh):
        return values[0]
    return None


def _is_specific(value: str) -> bool:
    """Whether this looks like one piece of data, and not like part of a format."""
    if re.fullmatch(r"-?\d+", value):
        number = abs(int(value[:40]))
        is_round = number % 100 == 0 or number.bit_count() == 1 or (number + 1).bit_count() == 1
        return number > 1024 and not is_round and set(value) != {"9"}
    if re.fullmatch(r"-?\d+\.\d+", value):
        return len(value.strip("-0.")) > 3
    return len(value) >= 3 and not _VOCABULARY.fullmatch(value)


def _literals_in(path: str, text: str) -> set[str]:
    if tree := parse_python(path, text):
        return set(_literals([tree], {}))
    found = {token.text for token in tokenize(path, text) if token.kind != "code"}
    return found | {line.strip() for line in text.splitlines()}  # a data file's rows


def _new_guards(file: File) -> Iterator[Guard]:
    if not file.new_tree:
        yield from (guard for guard in _token_guards(file.tokens) if guard.line in file.added)
        return
    old = {guard.values for guard in _python_guards(file.old_tree)} if file.old_tree else set()
    for guard in _python_guards(file.new_tree):
        if guard.values not in old:
            yield guard


def _literals(nodes: Iterable[ast.AST], constants: Mapping[str, ast.expr]) -> Iterator[str]:
    for node in (part for root in nodes for part in ast.walk(root)):
        if isinstance(node, ast.Name) and node.id in constants:
            yield from _literals([constants[node.id]], {})
        elif isinstance(node, ast.Constant) and not isinstance(node.value, bool | None):
            value = node.value
            if not isinstance(value, int) or value.bit_length() < 1000:
                yield value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _is_literal(node: ast.expr, constants: Mapping[str, ast.expr]) -> bool:
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return all(_is_literal(item, constants) for item in node.elts)
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.operand, ast.Constant)
    return isinstance(node, ast.Constant) or getattr(node, "id", None) in constants


def _python_guards(tree: ast.Module) -> Iterator[Guard]:
    constants = {
        node.targets[0].id: node.value
        for node in tree.body
        if isinstance(node, ast.Assign)
        and isinstance(node.targets[0], ast.Name)
        and _is_literal(node.value, {})
    }
    pending: list[tuple[ast.AST, frozenset[str]]] = [(tree, frozenset())]
    while pending:
        node, arguments = pending.pop()
        if isinstance(node, Function):
            arguments = frozenset(a.arg for a in ast.walk(node.args) if isinstance(a, ast.arg))
        pending += ((child, arguments) for child in ast.iter_child_nodes(node))
        if isinstance(node, ast.If | ast.IfExp):
            yield _branch(node, arguments, constants)
        elif isinstance(node, ast.match_case):
            values = frozenset(_literals([node.pattern], {}))
            yield Guard(node.pattern.lineno, values, _results(node.body, constants))
        elif isinstance(node, ast.Dict) and node.keys and all(node.keys):
            yield from _table(node)


def _table(node: ast.Dict) -> Iterator[Guard]:
    """A table counts as one guard, so a row added to a real table is not a special case."""
    keys = [key for key in node.keys if key and _is_literal(key, {})]
    values = frozenset(_literals(keys, {}))
    if not all(value.isidentifier() for value in values):  # those are records
        yield Guard(node.lineno, values, _results(node.values, {}))


def _branch(
    node: ast.If | ast.IfExp, arguments: frozenset[str], constants: Mapping[str, ast.expr]
) -> Guard:
    body: list[ast.AST] = [*node.body] if isinstance(node, ast.If) else [node.body]
    values: set[str] = set()
    direct, comparisons = False, 0
    for part in ast.walk(node.test):
        sides = _compared(part)
        if literal := [side for side in sides if _is_literal(side, constants)]:
            values.update(_literals(literal, constants))
            direct = direct or any(getattr(side, "id", None) in arguments for side in sides)
            comparisons += 1
    leaves = isinstance(node, ast.IfExp) or isinstance(body[-1], ast.Return)
    conjunction = isinstance(getattr(node.test, "op", None), ast.And)
    if isinstance(node, ast.IfExp):
        body.append(node.orelse)
    gives = _results(body, constants)
    joined = conjunction and comparisons > 1
    return Guard(node.lineno, frozenset(values), gives, direct and leaves, joined)


def _compared(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Compare):
        exact = isinstance(node.ops[0], ast.Eq | ast.NotEq | ast.In | ast.NotIn | ast.Is)
        return [node.left, *node.comparators] if exact else []
    if isinstance(node, ast.Call) and dotted(node).split(".")[-1] in _MATCHERS:
        return node.args
    return []


def _results(body: Iterable[ast.AST], constants: Mapping[str, ast.expr]) -> frozenset[str]:
    """The literals that statements return or assign as they are."""
    values = (node.value if isinstance(node, ast.Return | ast.Assign) else node for node in body)
    ready = [
        value
        for value in values
        if isinstance(value, ast.Dict)
        or (isinstance(value, ast.expr) and _is_literal(value, constants))
    ]
    return frozenset(_literals(ready, constants))


def _token_guards(tokens: list[Token]) -> Iterator[Guard]:
    for index, token in enumerate(tokens):
        if token.kind == "code":
            continue
        before = [t.text for t in tokens[max(index - 2, 0) : index] if t.text != "("]
        after = tokens[index + 1 : index + 10]
        matched = before and before[-1] in _TOKEN_MATCHERS
        if matched or (after and after[0].text in ("==", "===", "=>")):
            results = (
                value.text
                for lead, value in pairwise(after)
                if value.kind != "code" and lead.text in ("return", "?", "{", "=>", "=")
            )
            yield Guard(token.line, frozenset([token.text]), frozenset(results))


def _always_equal(file: File) -> Iterator[int]:
    if not file.new_tree:
        added = [token for token in file.tokens if token.line in file.added]
        code = " ".join('""' if token.kind == "string" else token.text for token in added)
        if found := _ALWAYS_EQUAL.search(code):
            yield added[code.count(" ", 0, found.start())].line
        return
    for node in ast.walk(file.new_tree):
        name, results = _method_results(node)
        agreeable = {"__eq__": True, "__ne__": False}.get(name)
        constant = all(isinstance(r, ast.Constant) and r.value is agreeable for r in results)
        if agreeable is not None and results and constant:
            yield from {result.lineno for result in results if result} & file.added.keys()


def _method_results(node: ast.AST) -> tuple[str, list[ast.expr | None]]:
    if isinstance(node, ast.FunctionDef) and node.name in ("__eq__", "__ne__"):
        return node.name, [part.value for part in ast.walk(node) if isinstance(part, ast.Return)]
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        return dotted(node.targets[0]).split(".")[-1], [node.value.body]
    return "", []
