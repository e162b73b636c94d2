"""This module says whether a test could fail for a wrong result."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from tree_sitter import Node

from worktrees.languages.constructs.calls import ancestors, calls, is_call, last
from worktrees.languages.constructs.claims import Weakness, weakness
from worktrees.languages.constructs.handlers import ErrorHandler, find_handlers, raises
from worktrees.languages.constructs.isolation import MAKES_MOCK, IsolationReader
from worktrees.languages.nodes import field, find, kind, parts, text, walk
from worktrees.languages.parsed import ParsedFile, unquote
from worktrees.languages.values import DeclaredTest

_ASSERTS = re.compile(
    r"(?i)(.*\.)?_*(\w*assert\w*|expect\w*|should\w*|refute\w*|must_\w+|wont_\w+|\w*snapshot\w*"
    r"|raises|warns|deprecated_call|fail\w*|panic|unreachable|unwrap_err|fnmatch_lines)(\..*)?"
    r"|require\..+|(t|b|tb|f)\.(error|fatal)f?"
)
_HELPER = re.compile(r"(?i)_*(check|verify|ensure|compare|validate|test|run_?test|ck_)\w*")
_TEST_MODULE = re.compile(r"(?i)test|spec|helper|util|support|common|fixture")
_REPLACES = re.compile(r"(.*\.)?(patch(\.object)?|setattr|spyOn|stub|replace|method|receive)")
_REPLACES_MODULE = re.compile(r"(jest|vi)\.(mock|doMock|unstable_mockModule)|(t\.)?mock\.module")


class StrengthReader:
    """It reads the tests of one file. What it cannot see into is taken to assert something."""

    def __init__(self, file: ParsedFile, units: Collection[str], paths: Collection[str]) -> None:
        """`units` are the names of the functions under test, and `paths` their files."""
        self._file = file
        self._units = units
        self._isolation = IsolationReader(file)
        self._modules = {PurePosixPath(path).stem for path in paths}

    def weakness(self, test: DeclaredTest) -> Weakness | None:
        header = " ".join(text(node)[:300].partition("{")[0] for node in test.extent)
        if test.body is None or re.search(r"should_panic|@Test\(expected", header):
            return None
        if self._mocks_unit(test) or self._checks_its_mocks(test):
            return Weakness.MOCKED
        found = set(self._verdicts(test.body, test.assertions, {test.node.id}))
        if None in found:
            return Weakness.ISOLATED if self._isolation.is_isolated(test) else None
        order = Weakness.SWALLOWED, Weakness.PRESENCE, Weakness.TAUTOLOGY
        return next((each for each in order if each in found), Weakness.NOTHING)

    def _verdicts(
        self, body: Node, known: Collection[Node], seen: set[int]
    ) -> Iterator[Weakness | None]:
        file, inside = self._file, -1
        for node in walk(body):
            calls_one = is_call(file, node)
            name = file.dotted(node) if calls_one else ""
            helpers = self._functions.get(last(name), []) if calls_one else []
            if node.start_byte < inside and not helpers:
                continue
            if helpers and not _ASSERTS.fullmatch(name):
                for helper in (each for each in helpers if each.id not in seen):
                    seen.add(helper.id)
                    yield from self._verdicts(helper, (), seen)
            elif node in known or node.type == "assert_statement" or _ASSERTS.fullmatch(name):
                inside = node.end_byte
                yield Weakness.SWALLOWED if self._is_caught(node, name) else self._of(node, name)
            elif node.type in file.kinds.raises or (calls_one and self._may_assert(node, name)):
                yield None

    def _of(self, check: Node, name: str) -> Weakness | None:
        if last(name) in self._functions or check.type == "comment":
            return None
        inner = (call for _, call in calls(self._file, check) if call != check)
        if any(c.start_byte > check.start_byte and self._asserts(c) for c in inner):
            return None
        # `except Exception: pytest.fail()` says no more than the bare call would.
        around = set(ancestors(check))
        if last(name) == "fail" and any(each.node in around for each in self._handlers):
            return Weakness.NOTHING
        return weakness(self._file, check)

    def _asserts(self, call: Node) -> bool:
        return bool(_ASSERTS.fullmatch(self._file.dotted(call)))

    def _may_assert(self, call: Node, name: str) -> bool:
        """Whether this calls a helper from elsewhere, or one that is handed the means to fail."""
        file, first = self._file, name.partition(".")[0]
        if name.count(".") == 1 and first in ("self", "this"):
            return True
        if last(name) in self._units or re.fullmatch(r"t\.(Run|Log|Skip|Parallel|test).*", name):
            return False
        if self._is_harness(call, name):
            return True
        given = {text(each) for each in file.arguments(call)}
        if given & {"t", "tb", "done", "self", "assert"} or "check=True" in given:
            return True
        if _HELPER.fullmatch(last(name)) or first in self._from_tests or (name == "done" and given):
            return True
        is_macro = call.type == "macro_invocation" and not re.search("print|vec|format|dbg", name)
        return is_macro or name in self._fixtures(call)

    def _is_harness(self, call: Node, name: str) -> bool:
        """Whether it ends a chain such as `Run::new().arg("x").success();`, of no changed code."""
        links = sum(each.start_byte == call.start_byte for _, each in calls(self._file, call))
        is_statement = kind(call.parent) == "expression_statement"
        return is_statement and links > 2 and set(name.split(".")).isdisjoint(self._units)

    def _fixtures(self, call: Node) -> set[str]:
        around = (each for each in ancestors(call) if each.type == "function_definition")
        return {text(name) for each in around for name in parts(field(each, "parameters"))}

    def _is_caught(self, check: Node, name: str) -> bool:
        """Go's `t.Error` and tape's assertions record a failure, and raise nothing to catch."""
        if self._file.language in ("go", "rust") or name.startswith(("t.", "st.")):
            return False
        around = set(ancestors(check))
        return any(each.guarded in around and self._hides(each) for each in self._handlers)

    def _hides(self, handler: ErrorHandler) -> bool:
        if not (handler.catches_all or "Assertion" in handler.caught):
            return False
        if self._file.language in ("java", "ruby") and not re.search(
            "Throwable|Assertion" if self._file.language == "java" else "Exception", handler.caught
        ):
            return False
        called = [name for name, _ in calls(self._file, handler.body)]
        reports = any(
            _ASSERTS.fullmatch(n) or n in ("done", "reject") or ".append" in n for n in called
        )
        asserts = any(find(handler.body, "assert_statement"))
        return not (reports or asserts or any(raises(self._file, handler.body)))

    def _mocks_unit(self, test: DeclaredTest) -> bool:
        """Whether the test calls a function under test, and each that it calls is a stand-in."""
        file = self._file
        called = {last(name) for name, _ in calls(file, test.body)}.intersection(self._units)
        if not called:
            return False
        replaced = {name for node in test.extent for name in self._replaced(node)}
        return called <= replaced | self._from_mocked_modules

    def _checks_its_mocks(self, test: DeclaredTest) -> bool:
        """Whether each assertion is about what a stand-in returned, when the test called it."""
        file, replaced = self._file, set()
        for call in (call for node in test.extent for call in self._replacements(node)):
            given = [unquote(text(each)) for each in file.arguments(call)[:2]]
            replaced |= {*given[:1], ".".join(given)}
        if not (replaced and test.assertions):
            return False
        held = {
            text(field(node, file.kinds.assignments[node.type][0])): self._subject(node)
            for node in find(test.body, *file.kinds.assignments)
        }

        def subject(check: Node) -> str:
            if kind(check.parent) == "with_item":
                check = next(a for a in ancestors(check) if a.type == "with_statement")
            names = map(text, find(check, "identifier"))
            return self._subject(check) or next(filter(None, map(held.get, names)), "")

        return all("." in each and each in replaced for each in map(subject, test.assertions))

    def _subject(self, node: Node) -> str:
        """The first function that is called in it, other than to assert."""
        return next((n for n, _ in calls(self._file, node) if not _ASSERTS.fullmatch(n)), "")

    def _replacements(self, root: Node) -> Iterator[Node]:
        """The calls that put a stand-in in place of something."""
        file = self._file
        for name, call in calls(file, root):
            is_spy = last(name) in ("spyOn", "method") and len(file.arguments(call)) < 3
            if is_spy and not re.search(r"\.mock(Ret|Res|Rej|Impl)", text(root)):
                continue
            if _REPLACES.fullmatch(name) and "wraps=" not in text(call):
                yield call

    def _replaced(self, root: Node) -> Iterator[str]:
        file = self._file
        for call in self._replacements(root):
            named = (text(each) for each in file.arguments(call)[:2])
            yield from (last(unquote(n).lstrip(":")) for n in named if n[0] in "'\":")
        for node in find(root, *file.kinds.assignments):
            target, value = (field(node, each) for each in file.kinds.assignments[node.type])
            if value and (
                value.type in file.kinds.functions or MAKES_MOCK.fullmatch(file.dotted(value))
            ):
                yield last(text(target))

    @cached_property
    def _from_mocked_modules(self) -> set[str]:
        names: set[str] = set()
        for call in self._file.find("call_expression"):
            if _REPLACES_MODULE.fullmatch(self._file.dotted(call)):
                given = [text(each) for each in self._file.arguments(call)] or [""]
                if PurePosixPath(unquote(given[0])).stem in self._modules:
                    keeps_rest = re.search("Actual|importOriginal|spy", "".join(given[1:]))
                    keys = {text(field(pair, "key")) for pair in find(call, "pair")}
                    names.update(keys if keeps_rest else self._units)
        return names

    @cached_property
    def _handlers(self) -> list[ErrorHandler]:
        return list(find_handlers(self._file))

    @cached_property
    def _functions(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in self._file.find(*self._file.kinds.functions):
            name = text(field(node, "name") or field(node, "declarator", "declarator"))
            name = name or text(field(node.parent, "name"))
            if name and name not in self._units:
                found.setdefault(name, []).append(node)
        return found

    @cached_property
    def _from_tests(self) -> set[str]:
        """The names that come from the suite's own modules."""
        return {
            each.bound
            for each in self._file.imports
            if not re.match(r"pytest|unittest|vitest|node:|@jest|testing|org\.junit", each.full)
            and (_TEST_MODULE.search(each.full) or text(each.node).startswith("from ."))
        }
