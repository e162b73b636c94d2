"""These functions take any file: from its tree where it has one, and else from a lexer."""

import re
from collections.abc import Iterator

from worktrees.languages import nodes
from worktrees.languages.lexer import code_lines, lex_tokens, split_code
from worktrees.languages.parsed import ParsedFile, unquote
from worktrees.languages.parsing import parse
from worktrees.languages.running_form import running_form
from worktrees.languages.values import Token


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def tokenize(path: str, text: str) -> list[Token]:
    """No comments and no white space. A string is one token, without its quotes."""
    file = parse(path, text)
    return list(_leaves(file)) if file and not file.problem else lex_tokens(path, text)


def same_code(path: str, old: str, new: str) -> bool:
    """Whether two versions differ only in layout, and in comments and docstrings."""
    if old == new:
        return True
    before, after = parse(path, old), parse(path, new)
    if before and after and not before.problem and not after.problem:
        return running_form(before) == running_form(after)
    return code_lines(path, old) == code_lines(path, new)


def _leaves(file: ParsedFile) -> Iterator[Token]:
    kinds, pending = file.kinds, [file.root]
    while pending:
        node = pending.pop()
        kind = node.type if node.is_named else ""
        if kind in kinds.strings and file.is_template(node):
            inner = (*kinds.fragments, *kinds.interpolations)
            pending += (child for child in reversed(node.children) if child.type in inner)
        elif kind in kinds.strings:
            yield Token("string", unquote(nodes.text(node)), nodes.line(node))
        elif kind in kinds.fragments:
            yield Token("string", nodes.text(node), nodes.line(node))
        elif kind in kinds.numbers:
            yield Token("number", nodes.text(node), nodes.line(node))
        elif file.is_prose(node) or kind == "line_continuation":
            continue
        elif node.child_count:
            pending += reversed(node.children)
        else:
            yield from (
                Token("code", part, nodes.line(node)) for part in split_code(nodes.text(node))
            )
