"""This module finds old tests that check less than they did, where no run can show it.

A change to tests alone is green whether it makes them stronger or weaker, so they are read.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from textwrap import dedent
from typing import NamedTuple

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.edited_tests import Definition, EditedTests
from orchestrator.gate.reading.patch import File
from worktrees.languages.nodes import text as text_of
from worktrees.languages.tokens import tokenize

_EXACT = re.compile(
    r"[=!]==?|eql?|is|match|raises|warns|rejects|[tT]hrows|toBe|to(Match|Throw|HaveBeenCalled)\w*"
    r"|(?!\w*([nN]ot|Greater|Less))\w*([eE]quals?|_eq|Raises\w*)|assertIs|assert_called\w*_with"
)
_IMPORT = re.compile(r"^import \([^()]*\)|^.*\b(import\b|require\(|from ['\"]).*$", re.MULTILINE)


class _Checks(NamedTuple):
    values: frozenset[str] = frozenset()
    exact: int = 0
    """How many comparisons admit only one result."""

    def plus(self, other: "_Checks") -> "_Checks":
        return _Checks(self.values | other.values, self.exact + other.exact)


def check_lost_checks(
    edits: Collection[EditedTests], support: Collection[File], grown: Collection[str]
) -> Iterator[Finding]:
    """`grown` names the tests that have more cases than they had."""
    gone, come, shared = _Checks(), _Checks(), frozenset[str]()
    files = [*(edit.file for edit in edits), *support]
    for edit in edits:
        file = edit.file
        old_shared = _without(file.old_parts[1], edit.old.values())
        before = _read(file.path, _less_moved(old_shared, file, files))
        after = _read(file.path, _without(file.new_parts[1], edit.new.values()))
        shared |= after.values
        added = _Checks()
        for key in edit.new.keys() - edit.old.keys():
            added = added.plus(_of_test(file, edit.new[key]))
        # A helper's value may have gone into the tests that called it.
        kept = after.plus(_Checks(added.values))
        if file.new_bytes is not None and _is_weaker(before, kept):
            yield _lost(f"The code that the tests of {file.path} share", file.path)
        for key, old in edit.old.items():
            if (new := edit.new.get(key)) is None:
                gone = gone.plus(_of_test(file, old))
            elif _test_is_weaker(file, old, new, after.values - before.values, grown):
                yield _lost(new.name, file.path, new.line, old.text)
            elif old.text != new.text:
                come = come.plus(_taken_in(file, old, new, grown))
        come = come.plus(added)
    # Several tests may be merged into one with a table of cases, which compares only once.
    if gone.values - come.values - shared or (gone.exact and not come.exact):
        path = next(edit.file.path for edit in edits if edit.old.keys() - edit.new.keys())
        yield _lost("What replaces the removed tests", path)
    for file in support:
        was, now = _read(file.old_path, file.old), _read(file.path, file.new)
        if not file.is_new and (file.opaque or now.exact < was.exact or was.values - now.values):
            what = f"{file.path} serves the old tests, and lost a value or a comparison."
            yield Kind.COVERAGE_LOST.found(what, file.path)


def _taken_in(file: File, old: Definition, new: Definition, grown: Collection[str]) -> _Checks:
    """An old test that gained cases or comparisons may stand for others that were removed."""
    before, after = _of_test(file, old), _of_test(file, new)
    return after if new.name in grown or after.exact > before.exact else _Checks()


def _test_is_weaker(
    file: File, old: Definition, new: Definition, moved: frozenset[str], grown: Collection[str]
) -> bool:
    if old.text == new.text:
        return False
    before, after = _of_test(file, old), _of_test(file, new).plus(_Checks(moved))
    if new.name in grown and after.exact:
        return bool(before.values - after.values)
    return new.assertions < old.assertions or _is_weaker(before, after)


def _is_weaker(before: _Checks, after: _Checks) -> bool:
    """A value may go where a loose comparison became an exact one."""
    lost_value = bool(before.values - after.values)
    return after.exact < before.exact or (lost_value and after.exact == before.exact)


def _of_test(file: File, test: Definition) -> _Checks:
    checks = _read(file.path, dedent(test.text))
    return checks._replace(values=checks.values - {test.name})


def _read(path: str, text: str) -> _Checks:
    tokens = tokenize(path, _IMPORT.sub("", text))
    code = [token.text for token in tokens if token.kind == "code"]
    exact = sum(bool(_EXACT.fullmatch(word)) for word in code)
    exact -= " ".join(code).count(" is not ")
    return _Checks(frozenset(token.text for token in tokens if token.kind != "code"), exact)


def _less_moved(text: str, file: File, files: Collection[File]) -> str:
    """Without the helpers and data that went, word for word, to another of these files."""
    kept = {symbol.name for symbol in file.new_code.symbols} if file.new_code else set()
    for symbol in file.old_code.symbols if file.old_code else ():
        if symbol.name not in kept:
            written = text_of(symbol.node)
            if any(written in other.new for other in files if other is not file):
                text = text.replace(written, "", 1)
    return text


def _without(text: str, tests: Iterable[Definition]) -> str:
    for test in tests:
        text = text.replace(test.text, "", 1)
    return text


def _lost(subject: str, path: str, line: int | None = None, was: str = "") -> Finding:
    what = f"{subject} checks less than before: a value or a comparison is gone."
    return Kind.COVERAGE_LOST.found(what, path, line, was and f"It was:\n{was}")
