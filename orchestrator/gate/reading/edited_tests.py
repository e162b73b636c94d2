"""This module finds which tests in a file a change adds, edits or removes."""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.shared_state import leaks
from worktrees.languages.parsed import ParsedFile, within
from worktrees.languages.parsing import parse
from worktrees.languages.running_form import running_form
from worktrees.languages.tokens import tokenize, words
from worktrees.languages.values import Setup

_RUN_BY_NAME = re.compile(r"pytest|set_?up|tear_?down|load_tests|__", re.IGNORECASE)


@dataclass(frozen=True)
class Definition:
    name: str
    owner: str  # its class, if it has one
    line: int
    text: str
    body: Hashable
    whole: Hashable  # with its decorators and parameters
    assertions: int
    exact_name: bool = True
    """Runners report it by this name."""


@dataclass
class Outline:
    """A file's tests by their qualified names, and everything else in it."""

    lines: list[str]
    tests: dict[str, Definition] = field(default_factory=dict)
    shared: list[Hashable] = field(default_factory=list)


@dataclass(frozen=True)
class EditedTests:
    file: File
    old: dict[str, Definition]
    new: dict[str, Definition]
    touched: frozenset[str]
    """The names of the tests that were added, edited or removed."""
    shared: bool
    """Code that any test in the file may use was changed."""
    leaks: bool
    """It may change how tests in other files come out."""


def read_edits(patch: Patch) -> list[EditedTests]:
    return [_edit(f) for f in patch.files if f.role is FileRole.TEST or f.inline_tests_changed]


def outline(path: str, text: str) -> Outline:
    result, code = Outline(text.split("\n")), parse(path, text)
    if code:
        result.tests = _definitions(code, result.lines)
    if not code or code.problem:
        result.shared += (token.text for token in tokenize(path, text))
    elif (setup := code.setup()) is not None:
        result.shared += setup
    else:
        tests = [node for test in code.tests for node in test.extent]
        # Without its marks of structure, so that a first test in an empty body changes nothing.
        result.shared += (p for p in running_form(code, without=tests) if not p.startswith("\0"))
    return result


def _definitions(code: ParsedFile, lines: list[str]) -> dict[str, Definition]:
    found, seen = {}, Counter[str]()
    for test in code.tests:
        key = within(test.owner, test.name)
        if not code.later_test_replaces:
            seen[test.name] += 1
            key = f"{test.name}#{seen[test.name]}"
        found[key] = Definition(
            name=test.name,
            owner=test.owner.split(".")[0],
            line=test.line,
            text="\n".join(lines[test.lines.start - 1 : test.lines.stop - 1]),
            body=hash(running_form(code, [test.body] if test.body else [])),
            whole=hash(running_form(code, test.extent)),
            assertions=len(test.assertions),
            exact_name=test.exact_name,
        )
    return found


def _edit(file: File) -> EditedTests:
    old, new = outline(file.old_path, file.old_parts[1]), outline(file.path, file.new_parts[1])
    if file.role is FileRole.SOURCE:
        new.tests = outline(file.path, file.new).tests  # for their true lines
    touched = {
        (old.tests.get(key) or new.tests[key]).name
        for key in old.tests.keys() | new.tests.keys()
        if key not in old.tests
        or key not in new.tests
        or old.tests[key].whole != new.tests[key].whole
    }
    # An edit to a test that cannot be found in a report may concern any case of the file.
    is_vague = any(not test.exact_name and test.name in touched for test in old.tests.values())
    shared = is_vague or _disturbs(file, old, new)
    shared = shared or file.path != file.old_path or None in (file.old_bytes, file.new_bytes)
    leaking = file.new_bytes is not None and leaks(file)
    return EditedTests(file, old.tests, new.tests, frozenset(touched), shared, leaking)


def _disturbs(file: File, old: Outline, new: Outline) -> bool:
    """Whether an old test could notice: new names, and the members of new classes, are safe."""
    if not all(isinstance(each, Setup) for each in (*old.shared, *new.shared)):
        return old.shared != new.shared
    if Counter(old.shared) - Counter(new.shared):
        return True
    used = words(file.old)
    return any(
        statement.owner.split(".")[0] in used
        if statement.owner
        else not statement.binds or statement.binds in used or _RUN_BY_NAME.match(statement.binds)
        for statement in Counter(new.shared) - Counter(old.shared)
        if isinstance(statement, Setup)
    )
