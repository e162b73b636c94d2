"""This module finds the branches and tables by which code treats particular values apart."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from worktrees.languages.constructs.tables import folded, table_rows
from worktrees.languages.nodes import field, find, line, parts, text, walk
from worktrees.languages.parsed import ParsedFile

_MATCHER = re.compile(
    r"(?i)(starts?|ends?)_?with\??|(full)?match(es|string|\?)?|search|find|count|replace|indexof"
    r"|includes?\??|contains|has(pre|suf)fix|(deep|is)?equal(s|fold)?|strn?cmp"
)
_COLLECTIONS = {"frozenset", "set", "tuple", "list", "Set"}
_EQUAL = {"==", "==="}
_EXACT = {*_EQUAL, "!=", "!==", "in", "not in", "is"}
_COMPARISONS = {*_EXACT, "<", "<=", ">", ">=", "is not", "=~"}
_TRUTHS = {"true", "false", "boolean_literal"}
_VALUELESS = {*_TRUTHS, "none", "null", "nil", "null_literal", "ellipsis"}
_STEPS = ("update_expression", "inc_statement", "dec_statement")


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


def find_guards(file: ParsedFile) -> Iterator[Guard]:
    pending = [(file.root, _Scope(file, file.root, {}))]
    while pending:
        node, scope = pending.pop()
        if node.type in file.kinds.functions:
            scope = _Scope(file, node, scope.constants)
        pending += ((child, scope) for child in node.named_children)
        yield from scope.guards(node)


def always_equal(file: ParsedFile) -> Iterator[Node]:
    """The results of each comparison method that calls everything equal."""
    kinds = file.kinds
    for node in file.find(*kinds.functions):
        name, body = text(field(node, "name")), field(node, "body")
        if not name and node.parent and (fields := kinds.assignments.get(node.parent.type)):
            name = file.dotted(field(node.parent, fields[0])).rpartition(".")[2]
        if body and (agreeable := kinds.equality_methods.get(name)):
            results = [_result(file, each) for each in find(body, *kinds.returns)]
            if kinds.gives_last_value or body.type not in kinds.blocks:
                results += [_result(file, last) for last in _statements(file, [body])[-1:]]
            if all(text(result) == agreeable for result in results):
                yield from results


class _Scope:
    """The file, or one function in it."""

    def __init__(self, file: ParsedFile, node: Node, outer: Mapping[str, Node]) -> None:
        self.file, self.kinds = file, file.kinds
        self.constants: Mapping[str, Node] = {}
        self.constants = {**outer, **self._bound_once(node)}
        parameters = field(node, "parameters") or field(node, "parameter")
        parameters = parameters or field(node, "declarator", "parameters")
        self.arguments = {text(name) for name in find(parameters, "identifier")}
        inner = walk(node) if node != file.root else ()
        compared = self._values(side for part in inner for side in self._compared(part))
        self.vocabulary = {value for value in compared if re.search("[A-Za-z]{2}", value)}

    def guards(self, node: Node) -> Iterator[Guard]:
        if node.type in self.kinds.conditionals or node.type in self.kinds.ternaries:
            yield from self._branch(node)
        elif node.type in self.kinds.cases:
            patterns, body = self.file.case(node)
            gives = self._results(_statements(self.file, body))
            yield Guard(line(node), self._values(patterns), gives)
        elif self.file.operation(node)[0] in _COMPARISONS:
            yield Guard(line(node), self._values([node]), loose=True)
        elif rows := table_rows(self.file, node):
            yield from self._table(node, rows)
        elif node.type in self.kinds.calls:
            sides = self._compared(node)
            given = [side for side in sides if self._is_literal(side)] or sides
            yield Guard(line(node), self._values(given[:1]), loose=True)

    def _bound_once(self, scope: Node) -> dict[str, Node]:
        """The names that a scope binds once, to a literal."""
        file, kinds = self.file, self.kinds
        bound = {}
        for node in walk(scope, lambda each: each != scope and each.type in kinds.functions):
            if fields := kinds.assignments.get(node.type):
                target, value = (field(node, name) for name in fields)
                if target and value and self._is_literal(value):
                    bound[text(target)] = file.unwrap(value)
        stored = Counter(self._stored(scope) if bound else ())
        return {name: value for name, value in bound.items() if stored[name] == 1}

    def _stored(self, scope: Node) -> Iterator[str]:
        for node in walk(scope):
            if node.child_count and node.type not in self.kinds.operations:
                name = self.kinds.assignments.get(node.type, ("left",))[0]
                target = node if node.type in _STEPS else field(node, name)
                inner = walk(target, lambda each: each.type in self.kinds.chains)
                yield from (text(each) for each in inner if each.type in self.kinds.names)

    def _values(self, nodes: Iterable[Node]) -> frozenset[str]:
        roots = list(nodes)
        names = (text(name) for root in roots for name in find(root, *self.kinds.names))
        roots += [self.constants[name] for name in names if name in self.constants]
        return frozenset(each.value for root in roots for each in self.file.literals_in(root))

    def _is_literal(self, node: Node) -> bool:
        file, kinds, pending = self.file, self.kinds, [node]
        while pending:
            each = file.unwrap(pending.pop())
            if each.type in kinds.sequences or each.type in kinds.signs:
                pending += parts(each)
            elif each.type in kinds.calls and file.dotted(each) in _COLLECTIONS:
                pending += file.arguments(each)
            elif each.type in kinds.names:
                if text(each) not in self.constants:
                    return False
            elif each.type not in _VALUELESS and file.value(each) is None:
                return False
        return True

    def _is_data(self, node: Node) -> bool:
        """Whether this is a collection written out in full."""
        is_collection = node.type in self.kinds.sequences or node.type in self.kinds.tables
        return is_collection and not any(find(node, *self.kinds.names))

    def _compared(self, node: Node) -> list[Node]:
        if node.type not in self.kinds.calls:
            operator, sides = self.file.operation(node)
            return sides if operator in _EXACT else []
        if not _MATCHER.fullmatch(self.file.dotted(node).rpartition(".")[2]):
            return []
        receiver = node
        while receiver.type in self.kinds.chains and (before := parts(receiver)):
            receiver = before[0]
        is_written_out = receiver.type not in self.kinds.names and self._is_literal(receiver)
        return [*self.file.arguments(node), *[receiver] * is_written_out]

    def _results(self, nodes: Iterable[Node]) -> frozenset[str]:
        """The literals that statements return or assign, and the fixed parts of a template."""
        values = [_result(self.file, node) for node in nodes]
        items = (i for v in values for i in (parts(v) if v.type in self.kinds.sequences else [v]))
        sums = (folded(self.file, item) for item in items if field(item, "operator"))
        whole = (*self.kinds.tables, *self.kinds.strings)
        written = (v for v in values if v.type in whole or self._is_literal(v))
        return self._values(written) | {str(each) for each in sums if each is not None}

    def _table(self, table: Node, rows: list[tuple[Node | None, Node | None]]) -> Iterator[Guard]:
        """A table counts as one guard, so a row added to a real table is not a special case."""
        keys = [key for key, _ in rows if key]
        if not keys or len(keys) < len(rows):
            return
        values = self._values(key for key in keys if self._is_literal(key))
        # With words for keys it is a record, unless something is looked up in it on the spot.
        looked_up = table.parent and table.parent.type in self.kinds.chains
        if looked_up or not all(re.fullmatch(r"[A-Za-z_][\w-]*", value) for value in values):
            yield Guard(line(table), values, self._results(value for _, value in rows if value))

    def _branch(self, node: Node) -> Iterator[Guard]:
        file, kinds = self.file, self.kinds
        test, then, otherwise = file.branches(node)
        if not test:
            return
        values, direct, whole, comparisons = set[str](), False, False, 0
        for part in walk(test):
            sides = self._compared(part)
            data = [s for s in sides if file.operation(part)[0] in _EQUAL and self._is_data(s)]
            if literal := data or [side for side in sides if self._is_literal(side)]:
                values |= self._values(literal)
                items = (i for s in sides for i in (parts(s) if s.type in kinds.sequences else [s]))
                direct = direct or any(text(item) in self.arguments for item in items)
                whole, comparisons = whole or bool(data), comparisons + 1
        body, is_ternary = _statements(file, [then] if then else []), node.type in kinds.ternaries
        last, operator = body[-1] if body else test, file.operation(file.unwrap(test))[0]
        # To refuse all but some values is validation. To refuse just one is to single it out.
        refuses = last.type in kinds.raises and operator in _EQUAL
        leaves = is_ternary or last.type in kinds.returns or refuses
        rules = last.type not in kinds.assignments and _result(file, last).type in _TRUTHS
        on_word = direct and operator in _EQUAL and values == self.vocabulary
        gives = self._results([*body, otherwise] if is_ternary and otherwise else body)
        joined = whole or (operator in ("and", "&&") and comparisons > 1)
        yield Guard(
            line(node), frozenset(values), gives, direct and leaves, joined, rules and on_word
        )


def _statements(file: ParsedFile, nodes: list[Node]) -> list[Node]:
    while any(node.type in file.kinds.blocks for node in nodes):
        nodes = [s for n in nodes for s in (parts(n) if n.type in file.kinds.blocks else [n])]
    return [file.unwrap(node) for node in nodes if not file.is_prose(node)]


def _result(file: ParsedFile, node: Node) -> Node:
    """What a statement returns or assigns, or else the node itself."""
    if node.type in file.kinds.returns:
        node = next(iter(parts(node)), node)
    elif fields := file.kinds.assignments.get(node.type):
        node = field(node, fields[1]) or node
    return file.unwrap(node)
