"""This module picks a file's language and parses it, within limits."""

import subprocess
import sys
import time
from functools import lru_cache
from importlib import import_module
from pathlib import Path, PurePosixPath

from tree_sitter import Language, Node, Parser, Tree

from worktrees.languages.parsed import ParsedFile

MAX_PARSED = 1_000_000
"""Characters. A longer file is data or generated."""
MAX_DEPTH = 500
MAX_SECONDS = 10
"""Of processor time, so that a busy machine gives the same answer."""
_SAFE_BYTES = 80_000
"""An ambiguous file of some 400,000 bytes can exhaust the parser's stack."""
_TRIAL = (
    "import sys; sys.path[:] = sys.argv[2:]; from worktrees.languages import parsing\n"
    "parsing._parse_in_time(parsing.language_of(sys.argv[1]), sys.stdin.buffer.read())"
)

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
    data = text.encode(errors="surrogateescape")
    is_risky = len(data) > _SAFE_BYTES or language.may_overrun(data)
    if len(text) > MAX_PARSED:
        refusal = f"has more than {MAX_PARSED:,} characters"
    elif is_risky and _crashes(PurePosixPath(path).suffix, data):
        refusal = "crashes the parser"
    elif not (tree := _parse_in_time(language, data)):
        refusal = f"takes more than {MAX_SECONDS} seconds to parse"
    elif _is_too_deep(tree.root_node):
        refusal = f"is nested more than {MAX_DEPTH} deep"
    else:
        return language(path, data, tree)
    return language(path, b"", Parser(Language(language.grammar())).parse(b""), refusal)


@lru_cache(maxsize=32)
def _crashes(suffix: str, data: bytes) -> bool:
    """A fault in native code would end this process, so another one tries first."""
    places = [Path(__file__).parents[2], *filter(None, sys.path)]
    command = [sys.executable, "-I", "-c", _TRIAL, f"trial{suffix}", *map(str, places)]
    return subprocess.run(command, input=data, capture_output=True).returncode != 0


def _parse_in_time(language: type[ParsedFile], data: bytes) -> Tree | None:
    grammar, view = Language(language.grammar()), memoryview(data)
    end = time.thread_time() + MAX_SECONDS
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
