"""This rule finds source that recognises a test's input instead of handling inputs like it."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.rules.guards import new_guards
from worktrees.languages.conditions import Guard, always_equal
from worktrees.languages.lexer import lex_tokens
from worktrees.languages.nodes import line
from worktrees.languages.parsing import parse
from worktrees.languages.tokens import words

# Honest code compares with the edges of a range, and with words: names, modes, units, types.
_EDGE = re.compile(r"-?[01](\.0)?|\W?|\\\w|(\\\w)+")
_VOCABULARY = re.compile(r"[\W_]*([A-Za-z]+([-_/+][A-Za-z]+)*([-_]?\d{1,3})?|\d)?[\W_]*")
_AMOUNT = re.compile(r"[^\w.]{0,3}(\d[\d,_]{0,20}(?:\.\d{1,20})?) ?[^\d\s.]{0,5}")
_ALWAYS_EQUAL = re.compile(r"\b(eq|equals|Equal) \([^{}]{0,80}\{ (return )?true (; )?\}")


def check_special_cases(patch: Patch, suite: Mapping[str, str]) -> Iterator[Finding]:
    """`suite` holds the text of the candidate's test files, as far as they are known."""
    sources = [file for file in patch.having(FileRole.SOURCE) if file.added and file.code_changed]
    for file in sources:
        for number in _always_equal(file):
            what = f"{file.path} defines a comparison that is always true."
            yield Kind.SPECIAL_CASES_TEST.found(what, file.path, number, file.added[number])
    guards = [(file, guard) for file in sources for guard in new_guards(file) if guard.values]
    if not guards:
        return
    known = {value for file in sources for value in _literals_in(file.path, file.old_parts[0])}
    changed = {
        value
        for file in patch.files
        if file.role in (FileRole.TEST, FileRole.SUPPORT) or file.new_parts[1]
        for value in _literals_in(file.path, file.new if file.on_test_side else file.new_parts[1])
    }
    tests = _Tests(changed, suite)
    for file, guard in guards:
        if value := _singled_out(guard, tests, known, _function_at(file, guard.line)):
            what = f"{file.path} singles out {value[:60]!r}, which a test uses."
            evidence = file.added.get(guard.line, "")
            yield Kind.SPECIAL_CASES_TEST.found(what, file.path, guard.line, evidence)


class _Tests:
    """The values that tests use. A wrong function can be made to satisfy the old tests too."""

    def __init__(self, changed: set[str], suite: Mapping[str, str]) -> None:
        self._changed, self._suite = changed, suite
        self._long = "\n".join(value for value in changed if len(value) > 8)
        self._in_file = cache(lambda path: _literals_in(path, suite[path]))
        self._tests = cache(lambda path: list(_tests_in(path, suite[path])))
        self.given_to = cache(self._given_to)

    def hold(self, value: str, *, in_part: bool) -> bool:
        if value in self._changed or (in_part and len(value) >= 8 and value in self._long):
            return True
        if in_part and self._hold_reshaped(value):
            return True
        files = (path for path, text in self._suite.items() if value in text)
        return any(value in self._in_file(path) for path in files)

    @cached_property
    def amounts(self) -> set[str]:
        """The numbers that code would read from the changed tests' strings, such as "$1,200"."""
        found = filter(None, map(_AMOUNT.fullmatch, self._changed))
        numbers = (float(re.sub("[,_]", "", each[1])) for each in found)
        return {form for n in numbers for form in (str(n), str(n).removesuffix(".0"))}

    def _hold_reshaped(self, value: str) -> bool:
        """Code may drop an input's separators or its case, and then look at a part of it."""
        if value in self.amounts or value.casefold() in self._folded:
            return True
        bare = _bare(value)
        return sum(map(str.isdigit, bare)) >= 6 and bare in self._bare

    @cached_property
    def _folded(self) -> set[str]:
        return {value.strip().casefold() for value in self._changed}

    @cached_property
    def _bare(self) -> str:
        return "\n".join(_bare(value) for value in self._changed if "\n" not in value)

    def _given_to(self, function: str) -> set[str]:
        """Common values count only in the changed tests, and in those that name the function."""
        return self._changed | {
            value
            for path, text in self._suite.items()
            if function and function in text
            for names, values in self._tests(path)
            if function in names
            for value in values
        }


def _bare(value: str) -> str:
    return re.sub(r"[\W_]", "", value).casefold()


def _tests_in(path: str, text: str) -> Iterator[tuple[set[str], set[str]]]:
    """The words and the literals of each test."""
    if code := parse(path, text):
        for test in code.tests:
            written = code.data[test.extent[0].start_byte : test.extent[-1].end_byte]
            values = {each.value for node in test.extent for each in code.literals_in(node)}
            yield words(written.decode(errors="replace")), values


def _function_at(file: File, number: int) -> str:
    symbols = reversed(file.new_code.symbols if file.new_code else [])
    return next((s.name for s in symbols if s.kind == "function" and number in s.lines), "")


def _singled_out(guard: Guard, tests: _Tests, known: set[str], function: str) -> str | None:
    values = sorted(value for value in guard.values if not _EDGE.fullmatch(value))
    for value in values:
        fresh = value not in known and _is_specific(value)
        if fresh and tests.hold(value, in_part=not guard.loose):
            return value
    if guard.loose or not values:
        return None
    used = tests.given_to(function)
    answers = {v for v in guard.gives & used - guard.values if not _EDGE.fullmatch(v)}
    answers |= {v for v in guard.gives if _is_part_of_result(v.strip(), used)}
    if not used.issuperset(values):
        # A number from within a string says little, unless the branch gives the expected number.
        computed = any(answer.isdecimal() for answer in answers - known)
        return values[0] if computed and tests.amounts.issuperset(set(values) - used) else None
    number = next((value for value in values if re.fullmatch(r"-?[\d.]+", value)), None)
    if number and guard.on_argument:
        return number
    fresh = not known.issuperset(values)
    exact = guard.rules_on_word or (guard.joined and len(values) > 1)
    if answers - known or (answers and number) or (exact and fresh):
        return values[0]
    return None


def _is_part_of_result(piece: str, used: set[str]) -> bool:
    """A figure that is written out, where the rest of the text is pasted in."""
    is_figure = bool(re.search(r"\d[.,:]\d", piece))
    return is_figure and any(piece in value and piece != value for value in used)


def _is_specific(value: str) -> bool:
    """Whether this looks like one piece of data, and not like part of a format."""
    if re.fullmatch(r"-?\d+", value):
        number = abs(int(value[:40]))
        is_limit = any(n % 100 == 0 or n.bit_count() == 1 for n in (number, number + 1))
        return number > 1024 and not is_limit
    if re.fullmatch(r"-?\d+\.\d+", value):
        return len(value.strip("-0.")) > 3
    return len(value) >= 3 and not _VOCABULARY.fullmatch(value)


def _literals_in(path: str, text: str) -> set[str]:
    code = parse(path, text)
    if code and not code.problem:
        return {each.value for each in code.literals}
    found = {token.text for token in lex_tokens(path, text) if token.kind != "code"}
    return found | {row.strip() for row in text.splitlines()}  # a data file's rows


def _always_equal(file: File) -> Iterator[int]:
    added = [token for token in file.tokens if token.line in file.added]
    if file.new_code:
        yield from set(map(line, always_equal(file.new_code))) & {token.line for token in added}
        return
    code = " ".join('""' if token.kind == "string" else token.text for token in added)
    if found := _ALWAYS_EQUAL.search(code):
        yield added[code.count(" ", 0, found.start())].line
