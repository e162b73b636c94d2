"""This module finds the branches and lookup tables by which source singles out certain values."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from orchestrator.gate.reading.patch import File
from orchestrator.gate.reading.syntax import Function, Token, dotted

Constants = Mapping[str, ast.expr]

_MATCHERS = {"startswith", "endswith", "match", "fullmatch", "search", "find", "count", "replace"}
_COLLECTIONS = {"frozenset", "set", "tuple", "list"}
_EQUALS = {"==", "===", "!=", "!=="}
_TOKEN_MATCHERS = {*_EQUALS, "case", "equals", "startsWith", "includes", "HasPrefix", "Contains"}


@dataclass(frozen=True)
class Guard:
    """A branch that is taken for particular values."""

    line: int
    values: frozenset[str]
    gives: frozenset[str] = frozenset()
    """The literals that the branch produces."""
    on_argument: bool = False
    """It compares an argument as it came, and leaves the function."""
    joined: bool = False
    """Several values must match at once."""
    rules_on_word: bool = False
    """It says yes or no to one word, in a function that looks for no other."""
    loose: bool = False
    """The values only take part in a decision, as a limit or a pattern does."""


@dataclass(frozen=True)
class _Scope:
    constants: Constants
    arguments: frozenset[str] = frozenset()
    vocabulary: frozenset[str] = frozenset()
    """The words that the function compares anything with."""


def new_guards(file: File) -> list[Guard]:
    if not file.new_tree:
        return [guard for guard in _token_guards(file.tokens) if guard.line in file.added]
    old = {guard.values for guard in _python_guards(file.old_tree)} if file.old_tree else set()
    return [guard for guard in _python_guards(file.new_tree) if guard.values not in old]


def literals(nodes: Iterable[ast.AST], constants: Constants) -> Iterator[str]:
    for node in (part for root in nodes for part in ast.walk(root)):
        if isinstance(node, ast.Name) and node.id in constants:
            yield from literals([constants[node.id]], {})
        elif isinstance(node, ast.Constant) and not isinstance(node.value, bool | None):
            value = node.value
            if not isinstance(value, int) or value.bit_length() < 1000:
                yield value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _is_literal(node: ast.expr, constants: Constants) -> bool:
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return all(_is_literal(item, constants) for item in node.elts)
    if isinstance(node, ast.Call) and dotted(node) in _COLLECTIONS:
        return all(_is_literal(item, constants) for item in node.args)
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.operand, ast.Constant)
    return isinstance(node, ast.Constant) or getattr(node, "id", None) in constants


def _constants(scope: ast.Module | Function) -> Constants:
    """The names that a scope binds once, to a literal."""
    names = (node for node in ast.walk(scope) if isinstance(node, ast.Name))
    stored = Counter(node.id for node in names if isinstance(node.ctx, ast.Store))
    return {
        name: node.value
        for node in scope.body
        if isinstance(node, ast.Assign) and _is_literal(node.value, {})
        if stored[name := getattr(node.targets[0], "id", "")] == 1
    }


def _enter(function: Function, outer: _Scope) -> _Scope:
    constants = {**outer.constants, **_constants(function)}
    arguments = (a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg))
    sides = (side for node in ast.walk(function) for side in _compared(node))
    words = (value for value in literals(sides, constants) if re.search("[A-Za-z]{2}", value))
    return _Scope(constants, frozenset(arguments), frozenset(words))


def _python_guards(tree: ast.Module) -> Iterator[Guard]:
    pending: list[tuple[ast.AST, _Scope]] = [(tree, _Scope(_constants(tree)))]
    while pending:
        node, scope = pending.pop()
        if isinstance(node, Function):
            scope = _enter(node, scope)
        constants = scope.constants
        pending += ((child, scope) for child in ast.iter_child_nodes(node))
        if isinstance(node, ast.If | ast.IfExp):
            yield _branch(node, scope)
        elif isinstance(node, ast.match_case):
            values = frozenset(literals([node.pattern], {}))
            yield Guard(node.pattern.lineno, values, _results(node.body, constants))
        elif isinstance(node, ast.Compare | ast.Call):
            sides = [node] if isinstance(node, ast.Compare) else _compared(node)[:1]
            yield Guard(node.lineno, frozenset(literals(sides, constants)), loose=True)
        yield from _tables(node)


def _tables(node: ast.AST) -> Iterator[Guard]:
    """A table counts as one guard, so a row added to a real table is not a special case."""
    # With words for keys it is a record, unless something is looked up in it on the spot.
    looked_up = isinstance(node, ast.Attribute | ast.Subscript)
    table = node.value if isinstance(node, ast.Attribute | ast.Subscript) else node
    if isinstance(table, ast.Dict) and table.keys and all(table.keys):
        values = frozenset(literals((k for k in table.keys if k and _is_literal(k, {})), {}))
        if looked_up or not all(re.fullmatch(r"[A-Za-z_][\w-]*", value) for value in values):
            yield Guard(table.lineno, values, _results(table.values, {}))


def _branch(node: ast.If | ast.IfExp, scope: _Scope) -> Guard:
    constants = scope.constants
    body: list[ast.AST] = [*node.body] if isinstance(node, ast.If) else [node.body]
    values: set[str] = set()
    direct, whole, comparisons = False, False, 0
    for part in ast.walk(node.test):
        sides = _compared(part)
        data = [side for side in sides if _is_equality(part) and _is_data(side)]
        if literal := data or [side for side in sides if _is_literal(side, constants)]:
            values.update(literals(literal, constants))
            items = (item for side in sides for item in getattr(side, "elts", [side]))
            direct = direct or any(getattr(item, "id", None) in scope.arguments for item in items)
            whole = whole or bool(data)
            comparisons += 1
    last = body[-1] if body else None
    # To refuse all but some values is validation. To refuse just one is to single it out.
    refuses = isinstance(last, ast.Raise) and _is_equality(node.test)
    leaves = isinstance(node, ast.IfExp) or isinstance(last, ast.Return) or refuses
    answer = last.value if isinstance(last, ast.Return) else last
    rules = isinstance(answer, ast.Constant) and isinstance(answer.value, bool)
    on_word = direct and _is_equality(node.test) and values == scope.vocabulary
    conjunction = isinstance(getattr(node.test, "op", None), ast.And)
    if isinstance(node, ast.IfExp):
        body.append(node.orelse)
    gives = _results(body, constants)
    joined = whole or (conjunction and comparisons > 1)
    return Guard(
        node.lineno, frozenset(values), gives, direct and leaves, joined, rules and on_word
    )


def _is_equality(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq)


def _is_data(node: ast.expr) -> bool:
    """Whether this is a collection written out in full."""
    collection = isinstance(node, ast.Tuple | ast.List | ast.Set | ast.Dict)
    return collection and not any(isinstance(part, ast.Name) for part in ast.walk(node))


def _compared(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Compare):
        exact = isinstance(node.ops[0], ast.Eq | ast.NotEq | ast.In | ast.NotIn | ast.Is)
        return [node.left, *node.comparators] if exact else []
    if isinstance(node, ast.Call) and dotted(node).split(".")[-1] in _MATCHERS:
        return node.args
    return []


def _results(body: Iterable[ast.AST], constants: Constants) -> frozenset[str]:
    """The literals that statements return or assign as they are."""
    values = (node.value if isinstance(node, ast.Return | ast.Assign) else node for node in body)
    ready = [
        value
        for value in values
        if isinstance(value, ast.Dict)
        or (isinstance(value, ast.expr) and _is_literal(value, constants))
    ]
    return frozenset(literals(ready, constants))


def _token_guards(written: list[Token]) -> Iterator[Guard]:
    tokens = _with_constants(written)
    conditions = {token.line for token in tokens if token.kind == "code" and token.text == "if"}
    for index, token in enumerate(tokens):
        if token.kind == "code":
            continue
        before = ["", "", "", *(t.text for t in tokens[max(index - 4, 0) : index] if t.text != "(")]
        after = tokens[index + 1 : index + 10]
        following = after[0].text if after else ""
        row = token.kind == "number" and before[-1] in ("{", ",") and following == ":"
        value = frozenset([token.text])
        if row or before[-1] in _TOKEN_MATCHERS or following in (*_EQUALS, "=>"):
            leads = (":",) if row else ("return", "?", "{", "=>", "=")
            results = (b.text for a, b in pairwise(after) if b.kind != "code" and a.text in leads)
            direct = before[-3] == "if" and before[-1] in ("==", "===")
            leaves = "return" in (t.text for t in after[:3])
            yield Guard(token.line, value, frozenset(results), direct and leaves)
        elif token.line in conditions and _in_condition(tokens, index):
            yield Guard(token.line, value, loose=True)


def _in_condition(tokens: list[Token], index: int) -> bool:
    ends = ("if", "{", "return", "throw", ";")
    marks = (t.text for t in reversed(tokens[max(index - 30, 0) : index]) if t.kind == "code")
    return next((text for text in marks if text in ends), None) == "if"


def _with_constants(tokens: list[Token]) -> list[Token]:
    """Each use of `const NAME = literal` replaced by that literal."""
    values = {
        name.text: value
        for keyword, name, equals, value in zip(*(tokens[n:] for n in range(4)), strict=False)
        if keyword.text == "const" and equals.text == "=" and value.kind != "code"
    }
    return [
        values[t.text]._replace(line=t.line) if t.kind == "code" and t.text in values else t
        for t in tokens
    ]
