"""Pygments reads what no grammar of ours can: other languages, and files with broken syntax."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Number, String

from worktrees.languages.parsing import MAX_PARSED
from worktrees.languages.values import Token

_LEXED_AS = {".mts": ".ts", ".cts": ".ts", ".tsx": ".ts", ".jsx": ".js", ".cjs": ".js"}
_QUOTES = re.compile(r"""^[a-zA-Z]{0,2}#*["'`]{1,3}|["'`]{1,3}#{0,3}$""")


def split_code(code: str) -> list[str]:
    return re.findall(r"\w+|[=!<>&|]+|\S", code)


def lex_tokens(path: str, text: str) -> list[Token]:
    if len(text) > MAX_PARSED:
        return []
    tokens: list[Token] = []
    line, in_string = 1, False
    for kind, value in _lex(path, text):
        if kind == "string" and in_string:
            tokens[-1] = tokens[-1]._replace(text=tokens[-1].text + value)
        elif kind == "string":
            tokens.append(Token("string", value, line))
        elif kind == "number":
            tokens.append(Token("number", value, line))
        elif kind == "code":
            parts = split_code(value)
            if parts and tokens and _one_operator(tokens[-1], parts[0]):
                parts[0] = tokens.pop().text + parts[0]
            tokens += (Token("code", part, line) for part in parts)
        in_string = kind == "string"
        line += value.count("\n")
    return [t._replace(text=_QUOTES.sub("", t.text)) if t.kind == "string" else t for t in tokens]


def code_lines(path: str, text: str) -> list[str]:
    """The lines that are not blank, without their comments."""
    code = "".join(value for kind, value in _lex(path, text) if kind != "comment")
    return [line.rstrip() for line in code.split("\n") if line.strip()]


def _one_operator(last: Token, following: str) -> bool:
    """Some lexers emit `==` as two tokens."""
    return last.kind == "code" and last.text in ("=", "!", "==") and following in ("=", ">")


@cache
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found(stripnl=False) if found else None


def _lex(path: str, text: str) -> Iterator[tuple[str, str]]:
    file = PurePosixPath(path)
    lexer = _lexer(f"x{_LEXED_AS.get(file.suffix, file.suffix)}" if file.suffix else file.name)
    if lexer is None or len(text) > MAX_PARSED:
        yield from (("code", line) for line in text.splitlines(keepends=True))
        return
    for kind, value in lexer.get_tokens(text):
        directive = kind in Comment.Preproc or kind in Comment.PreprocFile
        if directive or value.startswith(("//go:", "#!")):
            yield "code", value
        elif kind in Comment or kind in String.Doc:
            yield "comment", value
        elif kind in String:
            yield "string", value
        else:
            yield "number" if kind in Number else "code", value
