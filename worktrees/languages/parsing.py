"""This module picks a file's language and parses it, within limits."""

import time
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser, Tree

from worktrees.languages.parsed import ParsedFile

MAX_PARSED = 1_000_000
"""Characters. A longer file is data or generated."""
MAX_DEPTH = 500
MAX_SECONDS = 10
"""Of processor time, so that a busy machine gives the same answer."""

_CLASSES = {
    suffix: place
    for place, suffixes in {
        "python.PythonFile": ".py .pyi",
        "javascript.JavaScriptFile": ".js .jsx .mjs .cjs",
        "typescript.TypeScriptFile": ".ts .mts .cts",
        "typescript.TsxFile": ".tsx",
        "go.GoFile": ".go",
        "rust.RustFile": ".rs",
        "java.JavaFile": ".java",
        "ruby.RubyFile": ".rb",
        "c.CFile": ".c .h",
    }.items()
    for suffix in suffixes.split()
}


def language_of(path: str) -> type[ParsedFile] | None:
    """A language and its grammar are loaded when a file first needs them."""
    package, _, name = _CLASSES.get(PurePosixPath(path).suffix, "").partition(".")
    return getattr(import_module(f"{__package__}.{package}.syntax"), name) if name else None


def parse(path: str, text: str) -> ParsedFile | None:
    """None if we have no grammar for such a file. Otherwise see the result's `problem`."""
    language = language_of(path)
    if language is None:
        return None
    grammar, data = Language(language.grammar()), text.encode(errors="surrogateescape")
    if len(text) > MAX_PARSED:
        refusal = f"has more than {MAX_PARSED:,} characters"
    elif not (refusal := language.overloads_parser(data)):
        tree = _parse_in_time(grammar, data)
        if tree and not _is_too_deep(tree.root_node):
            return language(path, data, tree)
        slow = f"takes more than {MAX_SECONDS} seconds to parse"
        refusal = f"is nested more than {MAX_DEPTH} deep" if tree else slow
    return language(path, b"", Parser(grammar).parse(b""), refusal)


def _parse_in_time(grammar: Language, data: bytes) -> Tree | None:
    end, view = time.thread_time() + MAX_SECONDS, memoryview(data)
    try:
        tree = Parser(grammar).parse(
            lambda offset, _: view[offset:], progress_callback=lambda *_: time.thread_time() > end
        )
    except ValueError:
        return None
    # Only a parse from a callback can be stopped, but its nodes are slow to give their text.
    return Parser(grammar).parse(data, tree)


def _is_too_deep(root: Node) -> bool:
    level = [root]
    for left in range(MAX_DEPTH, 0, -1):
        level = [child for n in level for child in n.children if child.descendant_count >= left]
        if not level:
            return False
    return True
