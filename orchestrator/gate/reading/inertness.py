"""This module finds the files of a patch whose change cannot alter what the project does."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from pathlib import PurePosixPath

from orchestrator.gate.reading.mentions import Mentions
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.stricter_settings import only_tightens
from orchestrator.gate.reading.threads import in_background
from worktrees.git.mirror import Mirror
from worktrees.git.objects import Entry
from worktrees.languages.nodes import text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.parsing import parse
from worktrees.languages.running_form import running_form, runs_alike
from worktrees.languages.values import Readers, Symbol

_PLAIN_MODES = ("100644", "100755")
_SCRIPTS_AND_DATA = {".sh", ".json", ".csv", ".tsv", ".png", ".jpg", ".jpeg", ".gif", ".svg"}
# Tools and frameworks load these because of where they are, with no word of it in the project.
_LOADED_BY_CUSTOM = re.compile(
    r"(^|/)(\.|__\w+__\.|(pages|app|api|routes|migrations?|versions|commands|templatetags|plugins"
    r"|public|static|assets|templates|resources|locales?|bin|\w+\.d)/|(setup|main|index|app|manage"
    r"|[aw]sgi|server|middleware|models|admin|apps|tasks|urls|settings|conf\w*|\w+file|package\S*"
    r"|\w+customize|composer|manifest|[jt]sconfig)\.)|\.(config|d|stories)\.\w+$"
)
_LOOKS_UP_NAMES = re.compile(
    r"\b(getattr|globals|vars|dir|getmembers|eval|getDeclaredMethods?)\(|__dict__|go:linkname|##"
)


class Inertness(Enum):
    LAYOUT = auto()
    """Or comments, docstrings, annotations and plain imports that nothing reads."""
    UNUSED_NAME = auto()
    MOVED = auto()
    DOCS = auto()
    """Or only the project's version."""
    STRICTER_CHECKS = auto()


async def find_inert(mirror: Mirror, patch: Patch) -> dict[str, Inertness]:
    """The inert files by path, with the reason. A change is inert if all of its files are."""
    mentions, base = Mentions(mirror, patch.candidate), await mirror.entries(patch.base)
    found = {}
    for file in patch.files:
        if _keeps_its_mode(file, base) and (reason := await _reason(file, mentions)):
            found[file.path] = reason
    return found


def _keeps_its_mode(file: File, base: Mapping[str, Entry]) -> bool:
    entry = base.get(file.old_path)
    return file.mode in _PLAIN_MODES and (entry is None or entry.mode == file.mode)


async def _reason(file: File, mentions: Mentions) -> Inertness | None:
    if file.unread:
        return None
    before, after = await in_background(lambda: (file.old_code, file.new_code))
    if await in_background(lambda: any(code.problem for code in (before, after) if code)):
        return None
    if file.role is FileRole.DOC:
        return Inertness.DOCS
    if file.old_bytes is None or file.new_bytes is None:
        only = after if file.is_new else before
        return Inertness.DOCS if only and _only_describes_package(only) else None
    if file.path != file.old_path:
        return Inertness.MOVED if await _moves_unnoticed(file, mentions) else None
    if not file.opaque and await in_background(only_tightens, file.path, file.old, file.new):
        return Inertness.STRICTER_CHECKS
    if not before or not after or file.opaque or not _is_read_faithfully(file):
        return None
    return await _compare(before, after, mentions)


def _only_describes_package(code: ParsedFile) -> bool:
    """As Go's `doc.go` does."""
    clause = "".join(map(text, code.find("package_clause")))
    bare = parse(code.path, f"{clause}\n") if clause else None
    return bare is not None and runs_alike(running_form(code), running_form(bare))


def _is_read_faithfully(file: File) -> bool:
    """Decoding hides a change to bytes that are not UTF-8, and a BOM or CR that spoils a `#!`."""
    firsts = {(data or b"").partition(b"\n")[0] for data in (file.old_bytes, file.new_bytes)}
    is_script = any(b"#!" in first[:5] for first in firsts)
    return "\ufffd" not in file.old + file.new and not (is_script and len(firsts) > 1)


async def _compare(before: ParsedFile, after: ParsedFile, mentions: Mentions) -> Inertness | None:
    kept = {(symbol.owner, symbol.name) for symbol in after.symbols}
    gone = [s for s in before.symbols if s.is_internal and (s.owner, s.name) not in kept]

    def is_alike(readers: Readers) -> bool:
        without = [node for symbol in gone for node in symbol.extent]
        old = running_form(before, without=without, readers=readers)
        return runs_alike(old, running_form(after, readers=readers))

    # Most changes fail at once, and so need no search of the project.
    if not await in_background(is_alike, Readers()):
        return None
    readers = await mentions.readers(after)
    if readers is None or (any(readers) and not await in_background(is_alike, readers)):
        return None
    if not gone:
        return Inertness.LAYOUT
    return Inertness.UNUSED_NAME if await _are_unused(gone, after, mentions) else None


async def _are_unused(gone: Iterable[Symbol], after: ParsedFile, mentions: Mentions) -> bool:
    if _LOOKS_UP_NAMES.search(after.data.decode(errors="replace")):
        return False
    return not await mentions.has({symbol.name for symbol in gone})


async def _moves_unnoticed(file: File, mentions: Mentions) -> bool:
    old, new = PurePosixPath(file.old_path), PurePosixPath(file.path)
    if file.old_bytes != file.new_bytes or old.suffix != new.suffix or file.on_test_side:
        return False
    if (code := file.old_code) and (is_safe := code.may_move_to(file.path)) is not None:
        return is_safe and not await mentions.has({old.name, new.name})
    is_known = file.old_code or old.suffix in _SCRIPTS_AND_DATA
    if not is_known or any(map(_LOADED_BY_CUSTOM.search, file.paths)):
        return False
    # Whoever names a folder may load all that is in it.
    folders = {old.parent.name, new.parent.name, *set(old.parts[:-1]) ^ set(new.parts[:-1])}
    names = {old.stem, new.stem, f"*{old.suffix}", *folders} - {""}
    return not await mentions.has(names, whole=False)
