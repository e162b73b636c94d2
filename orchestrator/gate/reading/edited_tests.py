"""This module finds which tests in a file a change adds, edits or removes."""

import ast
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.shared_state import leaks
from orchestrator.gate.reading.syntax import (
    Function,
    Token,
    dotted,
    imports,
    parse_python,
    shape,
    tokenize,
    words,
)

_ASSERTION = re.compile(r"_*(assert|expect|raises|warns|require|should|fail|Fatal|Error)\w*")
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
    result = Outline(text.split("\n"))
    if tree := parse_python(path, text):
        _outline_python(tree.body, "", result)
    else:
        _outline_tokens(tokenize(path, text), result)
    return result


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
    if file.old_tree and file.new_tree:
        shared = _disturbs(file, old, new)
    else:
        shared = old.shared != new.shared
    shared = shared or file.path != file.old_path or None in (file.old_bytes, file.new_bytes)
    leaking = file.new_bytes is not None and leaks(file)
    return EditedTests(file, old.tests, new.tests, frozenset(touched), shared, leaking)


@dataclass(frozen=True)
class _Statement:
    owner: str
    code: Hashable
    binds: str | None  # the one name that it defines, where it does nothing else


def _disturbs(file: File, old: Outline, new: Outline) -> bool:
    """Whether an old test could notice: new names, and the members of new classes, are safe."""
    if Counter(old.shared) - Counter(new.shared):
        return True
    used = words(file.old)
    return any(
        statement.owner.split(".")[0] in used
        if statement.owner
        else not statement.binds or statement.binds in used or _RUN_BY_NAME.match(statement.binds)
        for statement in Counter(new.shared) - Counter(old.shared)
        if isinstance(statement, _Statement) and statement.code != ("pytest", "pytest")
    )


def _outline_python(body: list[ast.stmt], owner: str, result: Outline) -> None:
    for node in body:
        if isinstance(node, Function) and node.name.startswith("test") and not _is_fixture(node):
            result.tests[owner + node.name] = _python_definition(node, owner, result.lines)
        elif isinstance(node, ast.ClassDef):
            header = tuple(map(shape, (*node.bases, *node.keywords, *node.decorator_list)))
            result.shared.append(_Statement(owner, (node.name, header), node.name))
            _outline_python(node.body, f"{owner}{node.name}.", result)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            result.shared += (
                _Statement(owner, (full, bound), None if bound == "*" else bound)
                for full, bound, _ in imports(node)
            )
        else:
            result.shared.append(_Statement(owner, shape(node), _bound_name(node)))


def _is_fixture(node: Function) -> bool:
    return any("fixture" in dotted(decorator) for decorator in node.decorator_list)


def _bound_name(node: ast.stmt) -> str | None:
    if isinstance(node, Function):
        calls = (d for d in node.decorator_list if isinstance(d, ast.Call))
        implicit = any(k.arg in ("autouse", "name") for call in calls for k in call.keywords)
        return None if implicit else node.name
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        return getattr(node.targets[0], "id", None)
    return getattr(node.target, "id", None) if isinstance(node, ast.AnnAssign) else None


def _python_definition(node: Function, owner: str, lines: list[str]) -> Definition:
    first = min(part.lineno for part in (node, *node.decorator_list))
    reached = takewhile(lambda step: not isinstance(step, ast.Return), node.body)
    return Definition(
        name=node.name,
        owner=owner.split(".")[0],
        line=node.lineno,
        text="\n".join(lines[first - 1 : node.end_lineno]),
        body=hash(tuple(map(shape, node.body))),
        whole=hash(shape(node)),
        assertions=sum(_is_assertion(part) for step in reached for part in ast.walk(step)),
    )


def _is_assertion(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        return not isinstance(node.test, ast.Constant)
    return isinstance(node, ast.Call) and bool(_ASSERTION.fullmatch(dotted(node).split(".")[-1]))


def _outline_tokens(tokens: list[Token], result: Outline) -> None:
    position = 0
    seen: Counter[str] = Counter()
    for start, named, end in _token_tests(tokens):
        result.shared += (t.text for t in tokens[position:start] if t.text != ";")
        name, position = tokens[named].text, end
        seen[name] += 1
        body = [token.text for token in tokens[named + 1 : end]]
        result.tests[f"{name}#{seen[name]}"] = Definition(
            name=name,
            owner="",
            line=tokens[start].line,
            text="\n".join(result.lines[tokens[start].line - 1 : tokens[end - 1].line]),
            body=hash(tuple(body)),
            whole=hash(tuple(token.text for token in tokens[start:end])),
            assertions=sum(bool(_ASSERTION.fullmatch(text)) for text in body),
        )
    result.shared += (t.text for t in tokens[position:] if t.text != ";")


def _token_tests(tokens: list[Token]) -> Iterator[tuple[int, int, int]]:
    """Where each test starts, is named and ends: `it("…")`, `func TestX` and `#[test] fn`."""
    code = [token.text if token.kind == "code" else token.kind for token in tokens]
    at = 0
    while at < len(code) - 3:
        ahead = code[at : at + 24]
        if ahead[0] in ("it", "test") and ahead[1:3] == ["(", "string"]:
            named, opening = at + 2, "("
        elif ahead[0] == "func" and re.match(r"Test(?!Main$)", ahead[1]):
            named, opening = at + 1, "{"
        elif ahead[:4] == ["#", "[", "test", "]"] and "fn" in ahead[:-1]:
            named, opening = at + ahead.index("fn") + 1, "{"
        else:
            at += 1
            continue
        end = _closing(code, at, opening)
        yield at, named, end
        at = end


def _closing(code: list[str], start: int, opening: str) -> int:
    closing, depth = {"(": ")", "{": "}"}[opening], 0
    for at in range(start, len(code)):
        depth += (code[at] == opening) - (code[at] == closing)
        if code[at] == closing and depth == 0:
            return at + 1
    return len(code)
