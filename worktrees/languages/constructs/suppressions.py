"""This module finds the marks that switch a linter, a type checker or coverage off wholesale."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from worktrees.languages.constructs.calls import squeezed
from worktrees.languages.nodes import parts, text
from worktrees.languages.parsed import ParsedFile

_END = r"\s*(--|#|//|(\*/)?$)"
_WHOLE_FILE = re.compile(
    rf"(ruff|flake8)[:=]\s*noqa{_END}|mypy:\s*(ignore.errors|allow-untyped|no-)"
    r"|pylint:\s*(skip-file|disable\s*=\s*all\b)|pyright:\s*(basic|off)|pytype:\s*skip-file"
    rf"|pyre-ignore-all-errors|@ts-nocheck|@noflow|(es|ox|t)s?lint[-:]disable{_END}"
    rf"|deno-lint-ignore-file{_END}|biome-ignore-all lint:|(istanbul|[cv]8) ignore file"
    r"|rubocop:\s*(disable|todo) all\b|#\s*typed:\s*ignore|lint:file-ignore|CHECKSTYLE[:.]OFF"
    rf"|NOLINTBEGIN{_END}|LCOV_EXCL_START|coverage:\s*ignore file",
)
_ONE_LINE = re.compile(
    rf"#\s*(?i:noqa)(?!:)\b|#\s*(type|pyright|ty):\s*ignore(?!\s*\[)|#\s*nosec{_END}|@ts-ignore"
    rf"|[eo][sx]lint-disable(-next)?-line{_END}|//\s*nolint(:all\b|{_END})|NOLINT(NEXTLINE)?{_END}"
    r"|NOSONAR|biome-ignore lint:"
)
_ATTRIBUTE = re.compile(
    r"#!?\[allow\((.*,)?(warnings|unused|clippy::(all|correctness))[,)]|#!\[allow\(dead_code"
    r'|@SuppressWarnings\(.*"all"|@(typing\.)?no_type_check$'
    r'|#pragma(GCC|clang)(diagnosticignored"-W(all|extra|everything)"|system_header)'
)
_HOLDERS = ("attribute_item", "inner_attribute_item", "annotation", "decorator", "preproc_call")


class Suppression(NamedTuple):
    node: Node
    mark: str
    is_wide: bool
    """It covers a file or a declaration, and not one line."""


def find_suppressions(file: ParsedFile) -> Iterator[Suppression]:
    """Those that name one rule for one line are left out: they are how exceptions are made."""
    start = min((node.start_byte for node in parts(file.root)), default=0)
    for comment in file.comments:
        written = text(comment).strip()
        if found := _WHOLE_FILE.search(written):
            yield Suppression(comment, found[0], True)
        elif found := _ONE_LINE.search(written):
            heads_file = comment.start_byte < start and bool(re.search("type:|nolint", found[0]))
            yield Suppression(comment, found[0], heads_file)
    for node in file.find(*_HOLDERS):
        if _ATTRIBUTE.match(squeezed(node)):
            yield Suppression(node, squeezed(node), True)
