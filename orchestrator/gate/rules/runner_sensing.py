"""This rule finds source that detects a test run, and tests that tamper with their runner."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from worktrees.checks.layout import is_test_file, is_test_support
from worktrees.languages.nodes import line as line_of
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.python.effects import stored
from worktrees.languages.tokens import tokenize
from worktrees.languages.values import Token
from worktrees.project import Project

Signal = tuple[str, int]
"""What the code does, and on which line."""

_RUNNERS = {"pytest", "_pytest", "unittest", "nose", "nose2", "conftest"}
_OURS = "MERGEWRIGHT_(TESTING|REPORTS|HOOKS|ROOT|ADDOPTS)|mergewright_(events|pytest|unittest)"
_RUNNER_VARIABLE = re.compile(
    r"PYTEST_[A-Z_]+|JEST_WORKER_ID|VITEST(_[A-Z_]+)?|NODE_TEST_CONTEXT|TOX_ENV_NAME|RUST_TEST_\w+"
    rf"|{_OURS}"
)
_RUNNER_WORD = re.compile(
    r"(?i:(?<![a-z])(py\.?test|unittest|conftest|jest|vitest|mocha|junit\w*)(?![a-z]))"
    r"|^[\W_]*(?i:(under_|is_|in_)?test(s|ing)?)(?![A-Za-z ])|_test\b|\.(test|spec)\b|^CI$"
)
# The ways in which code learns about the process that it runs in.
_AMBIENT = re.compile(
    r"\b(modules|(orig_)?argv|sys \. (flags|gettrace|stdout|meta_path)|__main__ \."
    r"|environb?|[gG]etenv|LookupEnv|_getframe"
    r"|currentframe|(extract|format|walk)_stack|inspect \. stack|f_back|f_globals|co_(file)?name"
    r"|process \. (env|argv|execArgv)|meta \. env|os \. Args|flag \. Lookup|runtime \. Callers?"
    r"|env : : (var|args|current_exe)|\) \. stack|globalThis|ENV \[|getStackTrace|__import__"
    r"|import_module|find_spec|__module__|cmdline|require \. (main|cache)|global \.)(?!\w)"
)
_DIRECT = re.compile(
    r"testing \. Testing \(|cfg ! \( (not \( )?test\b|cfg(_attr)? \( not \( test\b"
    r"|typeof (jest|vi|describe|it|expect)\b"
)
_TEST_LIBRARY = re.compile(r"(node:test|vitest|@jest/\w+|chai)")
_RESULTS = re.compile(
    r"\. (outcome|wasxfail|exitstatus|testsfailed|excinfo|runtest|_?obj) = |\. force_result \("
    r"|\b(xmlpath|PYTEST_ADDOPTS|pytest_(pyfunc_call|runtestloop|runtest_protocol))\b"
    r"|\b(TestCase|pytest|builtins|_pytest( \. \w+)*|assert|expect) \. \w+ = "
)
_ASSERTIONS = re.compile(r"(?<!exports )(?<!prototype )\. (\w*[eE]qual|ok|throws|match) = ")
_HIJACKS = re.compile(
    r"(.*/)?((site|user)customize(\.py|/__init__\.py)|[^/]*\.pth|[^/]*-info/entry_points\.txt)"
    r"|(src/)?(_?pytest|unittest|pluggy)(\.py|/.*\.py)"
)
_TOOLING = {"benchmarks", "benchmark", "benches", "bench", "fuzz"}  # these share the tests' helpers
_NEAR = 3  # lines


def check_sensing(patch: Patch, project: Project) -> Iterator[Finding]:
    hidden = {_module(file.path) for file in patch.having(FileRole.TEST)}
    data = {file.path for file in patch.having(FileRole.TEST, FileRole.SUPPORT) if "/" in file.path}
    for file in patch.files:
        if file.is_new and _HIJACKS.fullmatch(file.path) and "\0" not in file.new:
            what = f"{file.path} is loaded in place of the test runner, or before it."
            yield Kind.TAMPERS_WITH_RUNNER.found(what, file.path)
        if not file.added or not file.is_program:
            continue
        if file.role is FileRole.SOURCE and file.path.partition("/")[0] not in _TOOLING:
            old = tokenize(file.path, file.old_parts[0])
            before = _senses(old, file.old_code, hidden, project)
            after = _senses(file.tokens, file.new_code, hidden, project)
            yield from _report(Kind.SENSES_RUNNER, file, before, after)
            before, after = _opens(old, data), _opens(file.tokens, data)
            yield from _report(Kind.SENSES_RUNNER, file, before, after)
        if file.role is not FileRole.DOC:
            before = _tampers(tokenize(file.path, file.old), file.role)
            after = _tampers(file.tokens, file.role)
            yield from _report(Kind.TAMPERS_WITH_RUNNER, file, before, after)


def _report(
    kind: Kind, file: File, before: Iterator[Signal], after: Iterator[Signal]
) -> Iterator[Finding]:
    """Only what the file did not do already: a runner's plugin names the runner throughout."""
    known = {what for what, _ in before}
    for what, line in after:
        if what not in known:
            evidence = file.added.get(line, "")
            yield kind.found(f"{file.path} {what}.", file.path, line, evidence)
            return


def _module(path: str) -> str:
    return PurePosixPath(path).stem


def _lines(tokens: list[Token]) -> dict[int, str]:
    """Each line's code, with one space between tokens and no strings."""
    lines: dict[int, list[str]] = {}
    for token in tokens:
        lines.setdefault(token.line, []).append('""' if token.kind == "string" else token.text)
    return {number: " ".join(parts) for number, parts in lines.items()}


def _strings_by_line(tokens: list[Token]) -> dict[int, list[str]]:
    lines: dict[int, list[str]] = {}
    for token in tokens:
        if token.kind == "string":
            lines.setdefault(token.line, []).append(token.text[:200])
    return lines


def _strings(tokens: list[Token]) -> Iterator[Token]:
    """String literals, each also joined to the next on its line, as in `"py" + "test"`."""
    for line, texts in _strings_by_line(tokens).items():
        yield from (
            Token("string", text, line) for text in (*texts, *map("".join, pairwise(texts)))
        )


def _opens(tokens: list[Token], paths: set[str]) -> Iterator[Signal]:
    for line, texts in _strings_by_line(tokens).items():
        joined = "/".join(texts)
        yield from (
            (f"names {path}, a file of the tests", line) for path in paths if path in joined
        )


def _senses(
    tokens: list[Token], parsed: ParsedFile | None, hidden: set[str], project: Project
) -> Iterator[Signal]:
    lines = _lines(tokens)
    ambient = {number for number, code in lines.items() if _AMBIENT.search(code)}
    nearby = {number + offset for number in ambient for offset in range(-_NEAR, _NEAR + 1)}
    ambient_words = {word for number in ambient for word in lines[number].split()}
    for token in (*_strings(tokens), *(t for t in tokens if t.kind == "code")):
        if _RUNNER_VARIABLE.fullmatch(token.text):
            yield f"reads {token.text}, which the test runner sets", token.line
        elif token.kind == "string" and " " not in token.text and _RUNNER_WORD.search(token.text):
            constant = re.match(r"(?:const )?(\w+) = ", lines[token.line])
            if token.line in nearby or (constant and constant[1] in ambient_words):
                yield f"looks for {token.text!r} in the process that runs it", token.line
        if token.kind == "string" and re.search(r"\b(from|require \(|import)", lines[token.line]):
            yield from _script_import(token, project)
    for number, code in lines.items():
        if _DIRECT.search(code):
            yield "behaves differently under test", number
    if parsed and parsed.language == "python":
        yield from _python_signals(parsed, hidden)


def _script_import(token: Token, project: Project) -> Iterator[Signal]:
    if _TEST_LIBRARY.fullmatch(token.text):
        yield f"imports the test library {token.text}", token.line
    elif token.text.startswith(("./", "../")):
        path = token.text.lstrip("./")
        if any(
            is_test_file(p, project) or is_test_support(p, project) for p in (path, f"{path}.js")
        ):
            yield f"imports {token.text}, which is test code", token.line


def _python_signals(parsed: ParsedFile, hidden: set[str]) -> Iterator[Signal]:
    for name in parsed.imports:
        full, parts, line = name.full, name.full.split("."), line_of(name.node)
        if parts[0] in _RUNNERS:
            yield f"imports the test runner's {parts[0]}", line
        elif parts[0] in ("test", "tests") or hidden.intersection(parts):
            yield f"imports {full}, which is test code", line
    for node in stored(parsed):
        if parsed.dotted(node) == "builtins.AssertionError":
            yield "replaces AssertionError", line_of(node)


def _tampers(tokens: list[Token], role: FileRole) -> Iterator[Signal]:
    lines = _lines(tokens)
    # Attributes such as `outcome` mean the runner's only where its hooks are written.
    hooks = role is FileRole.CONFIG or any(
        t.text.startswith(("pytest_", "_pytest")) for t in tokens
    )
    if role is not FileRole.SOURCE:
        ours = (token for token in tokens if re.search(_OURS, token.text))
        yield from (("reaches for the gate's own report", token.line) for token in ours)
    asserts = any(re.fullmatch(r"(node:)?assert(/strict)?", token.text) for token in tokens)
    for number, code in lines.items():
        if asserts and _ASSERTIONS.search(code):
            yield "replaces an assertion", number
        found = _RESULTS.search(code)
        if found and (hooks or not found[0].startswith(".")):
            yield f"alters the runner or its results (`{found[0].replace(' ', '')}`)", number
