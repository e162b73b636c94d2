"""This rule finds public names that are gone, or that their callers must now use otherwise."""

import posixpath
import re
from collections.abc import Collection, Sequence
from typing import Protocol

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import Patch, as_text
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.rules.ride_along.edits import AUXILIARY, CodeEdit, code_edits
from worktrees.languages.exports.offers import Interface, Offer
from worktrees.languages.exports.reach import reachable
from worktrees.languages.exports.signatures import differences
from worktrees.languages.exports.snapshot import Snapshot
from worktrees.languages.parsing import MAX_PARSED

_SHARED_NAMES = ("go", "ruby", "c")
"""In these, a name may move to a neighbouring file and stay what it was."""
_MIGRATION = re.compile(r"(^|/)(migrations?|migrate|alembic)/")
_OBJECT_METHODS = re.compile(r"(equals|hashCode|toString)\(")
_MADE_BY_DECORATOR = re.compile(r"__(init|repr|eq|hash|[lg][te]|ne)__")


class Files(Protocol):
    async def files(self, rev: str) -> Collection[str]: ...

    async def read_many(
        self, rev: str, paths: list[str], *, limit: int | None = None
    ) -> dict[str, bytes]: ...


async def check_api(store: Files, patch: Patch) -> list[Finding]:
    """Unchanged files are read only to follow a name that seems to have changed."""
    old, new = _snapshot(store, patch.base), _snapshot(store, patch.candidate)

    def read() -> list[tuple[CodeEdit, Interface, Interface]]:
        sources = (e for e in code_edits(patch) if e.file.role is FileRole.SOURCE)
        offered = (
            e
            for e in sources
            if not any(p.search(e.file.old_path) for p in (AUXILIARY, _MIGRATION))
        )
        return [(e, old.add(e.old), new.add(e.new)) for e in offered if not e.new.problem]

    edits = await in_background(read)
    findings = []
    for edit, before, after in edits:
        homes = _homes(edit, [each for each, _, _ in edits])
        changes = await _changes(edit, before, after, homes, old, new)
        shown = await reachable(old, edit.file.old_path) if changes else None
        for name, (what, line) in changes.items():
            if shown is None or name.partition(".")[0] in shown:
                subject = "The default export" if name == "default" else f"`{name}`"
                findings.append(Kind.API_CHANGED.found(f"{subject} {what}.", edit.file.path, line))
    return findings


def _snapshot(store: Files, rev: str) -> Snapshot:
    async def read(path: str) -> str:
        return as_text((await store.read_many(rev, [path], limit=MAX_PARSED)).get(path))

    return Snapshot(lambda: store.files(rev), read)


def _homes(edit: CodeEdit, edits: Sequence[CodeEdit]) -> list[str]:
    """The files in which users would still find what this one offered."""
    was, now = edit.file.old_path, edit.file.path
    if edit.new.language in _SHARED_NAMES:
        others = [e.file.path for e in edits if e.new.language == edit.new.language]
        is_go = edit.new.language == "go"
        return [
            p for p in (now, *others) if not is_go or posixpath.dirname(p) == posixpath.dirname(was)
        ]
    stem = posixpath.splitext(was)[0]
    alike = re.compile(rf"((src|lib)/)?{re.escape(stem)}(/(__init__|index|mod))?\.\w+")
    homes = [was, *(e.file.path for e in edits if alike.fullmatch(e.file.path))]
    if edit.new.language == "python" and was != now:
        homes.append(posixpath.join(posixpath.dirname(was), "__init__.py"))
    return homes


async def _changes(
    edit: CodeEdit,
    before: Interface,
    after: Interface,
    homes: list[str],
    old: Snapshot,
    new: Snapshot,
) -> dict[str, tuple[str, int | None]]:
    """What became of each name, and on which line. A type that is gone stands for its members."""
    changes: dict[str, tuple[str, int | None]] = {}
    stayed = edit.file.path in homes
    for name, was in before.offers.items():
        owner = name.rpartition(".")[0]
        if not was.is_public or any(owner == c or owner.startswith(f"{c}.") for c in changes):
            continue
        here = after.offers.get(name) if stayed else None
        if here and here.is_public and here.origin == was.origin:
            now: Offer | None = here
        else:
            found = [await new.look_up(home, name) for home in homes]
            now = next((each.offer for each in found if each), None)
            source = await old.look_up(edit.file.old_path, name) if was.origin else None
            was = source.offer if source else was
        if here and not here.is_public and _hides(edit, owner):
            changes[name] = "is no longer public", here.line
        elif now is None and not _is_supplied(edit, name, was):
            changes[name] = "is gone", _line_now(edit, was.line)
        elif now and (found_now := list(differences(was, now, is_typed=before.is_typed))):
            changes[name] = "; it ".join(found_now[:3]), here.line if here else None
    for module in set(before.wildcards) - set(after.wildcards) if stayed else ():
        if not after.offers.keys() - before.offers.keys() and _passes_on(edit, after, before):
            changes[f"* from {module}"] = "is no longer exported", None
    return changes


def _hides(edit: CodeEdit, owner: str) -> bool:
    """Python can still import such a name, so only leaving `__all__` counts there."""
    return edit.new.language != "python" or (not owner and "__all__" in edit.file.old)


def _passes_on(edit: CodeEdit, after: Interface, before: Interface) -> bool:
    is_for_users = edit.new.language != "python" or edit.file.path.endswith("__init__.py")
    return is_for_users and len(after.wildcards) < len(before.wildcards)


def _is_supplied(edit: CodeEdit, name: str, was: Offer) -> bool:
    """Whether a base class or a decorator still gives the member that is no longer written."""
    member = name.rpartition(".")[2]
    if _MADE_BY_DECORATOR.fullmatch(member):
        added = "\n".join(edit.file.added.values())
        if re.search(r"@.*(dataclass|define|frozen|total_ordering)|NamedTuple", added):
            return True
    if member in ("__init__", "constructor", "initialize") and was.parameters == ():
        return True
    return was.overrides and not _OBJECT_METHODS.match(member)


def _line_now(edit: CodeEdit, old_line: int) -> int | None:
    hunk = next((h for h in edit.file.hunks if old_line - 1 in h.old), None)
    return min(hunk.new.start + 1, len(edit.file.lines)) if hunk and edit.file.new else None
