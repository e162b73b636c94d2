"""A running form is what is left of code without its layout and without what nothing reads.

Whatever a language does not expressly set aside stays in, so a doubt counts as a difference.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from tree_sitter import Node

from worktrees.languages.nodes import COMMENTS, last_line, line, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.values import ErasedType, ImportedName, Piece, Readers

RunningForm = tuple[str, ...]

_CLOSE = "\0"
# Some compilers end a line at one of these, where the grammar reads on.
_HIDDEN_BREAK = re.compile("[\r\0\u2028\u2029](?!\n|$)")
_BLANK = re.compile(rb"(?:[ \t\r\n]|\\\r?\n)+")


def running_form(
    file: ParsedFile,
    nodes: Iterable[Node] | None = None,
    *,
    without: Collection[Node] = (),
    readers: Readers | None = None,
) -> RunningForm:
    """The form of some nodes, or of the file. It is equal for equal code wherever that stands.

    Annotations and unused imports stay in unless `readers` says who in the project reads what.
    """
    omitted = {node.id for node in without}
    form: list[str | ImportedName] = []
    pending: list[Piece] = [file.root] if nodes is None else [*reversed(list(nodes))]
    while pending:
        piece = pending.pop()
        if not isinstance(piece, Node):
            form.append(piece)
        elif piece.id not in omitted:
            essence = file.essence(piece, readers)
            pending += reversed(_as_written(file, piece) if essence is None else essence)
    return tuple(_settle_imports(form))


def runs_alike(old: RunningForm, new: RunningForm) -> bool:
    """Whether two forms are equal, but for erased types that the new one adds."""
    rest = iter(new)
    for piece in old:
        if next((p for p in rest if p == piece or not isinstance(p, ErasedType)), None) != piece:
            return False
    return all(isinstance(piece, ErasedType) for piece in rest)


def group(kind: str, pieces: Iterable[Piece]) -> list[Piece]:
    return [f"\0{kind}", *pieces, _CLOSE]


def _as_written(file: ParsedFile, node: Node) -> Sequence[Piece]:
    kind = node.type
    if kind in COMMENTS:
        comment = text(node)
        is_read = file.directives and file.directives.search(comment)
        return [comment.rstrip()] if is_read or _HIDDEN_BREAK.search(comment) else []
    if kind in file.kinds.strings or kind in file.kinds.verbatim:
        return [text(node)]
    if node.child_count or node == file.root or kind in file.kinds.blocks:
        return group(kind, _children(file, node))
    return [text(node)]


def _children(file: ParsedFile, node: Node) -> Iterator[Piece]:
    code = [child for child in node.children if not child.is_extra]
    comma = _trailing_comma(code) if node.type in file.kinds.comma_lists else None
    position, before = node.start_byte, None
    for child in node.children:
        yield from _unclaimed(file.data[position : child.start_byte])
        position = child.end_byte
        if not child.is_extra:
            is_broken = before and last_line(before) < line(child)
            if before and is_broken and file.break_matters(node, before, child):
                yield "\n"
            before = child
        if child.is_named or not (child == comma or file.is_layout(child, node)):
            yield child
    yield from _unclaimed(file.data[position : node.end_byte])


def _unclaimed(gap: bytes) -> list[str]:
    """A grammar may leave text out of its tree."""
    return [gap.decode(errors="replace")] if gap and not _BLANK.fullmatch(gap) else []


def _trailing_comma(code: list[Node]) -> Node | None:
    if len(code) < 4 or code[-2].type != "," or code[-1].type not in (")", "]", "}", ">"):
        return None
    return None if code[-3].type == "," else code[-2]  # Two commas make a hole in an array.


def _settle_imports(form: list[str | ImportedName]) -> Iterator[str]:
    """A plain import counts only if running code uses it, and in any order among its like."""
    used: set[str] = set()
    if any(isinstance(piece, ImportedName) for piece in form):
        code = (p for p in form if type(p) is str and not p.startswith("\0"))
        used.update(re.findall(r"\w+", " ".join(code)))
    for _, run in groupby(form, key=lambda piece: isinstance(piece, str)):
        pieces = list(run)
        yield from (piece for piece in pieces if isinstance(piece, str))
        names = (p for p in pieces if isinstance(p, ImportedName) and p.bound in used)
        for name in sorted(names, key=lambda name: name.bound):
            yield f"import {name.full} as {name.bound}"
