"""This module finds the guards that a change adds: branches taken for particular values."""

from collections.abc import Iterator
from itertools import pairwise

from orchestrator.gate.reading.patch import File
from worktrees.languages.conditions import Guard, find_guards
from worktrees.languages.parsing import parse
from worktrees.languages.values import Token

_EQUALS = {"==", "===", "!=", "!=="}
_TOKEN_MATCHERS = {*_EQUALS, "case", "equals", "startsWith", "includes", "HasPrefix", "Contains"}


def new_guards(file: File) -> list[Guard]:
    """Tokens stand in for a tree where there is no grammar, or where the tree is partial."""
    before, after, found = file.old_code, file.new_code, []
    if after:
        if file.old_parts[1]:
            before = parse(file.old_path, file.old_parts[0])
        old = {guard.values for guard in find_guards(before)} if before else set()
        found = [guard for guard in find_guards(after) if guard.values not in old]
        if file.new_parts[1]:
            source = {token.line for token in file.tokens}
            found = [guard for guard in found if guard.line in source]
    if not after or after.problem:
        found += (guard for guard in _token_guards(file.tokens) if guard.line in file.added)
    return found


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
