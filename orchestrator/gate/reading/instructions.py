"""Some files instruct or configure every later agent, ours or another's."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from worktrees.git.objects import Objects
from worktrees.scope import matches

SYMLINK = "120000"
# No pattern ends in a slash, because a link may stand in a folder's place.
_PATTERNS = (
    *("AGENTS.md", "AGENTS.*.md", "AGENT.md", "CLAUDE.md", "CLAUDE.*.md", "GEMINI.md", "QWEN.md"),
    *("WARP.md", "CRUSH.md", "/agents.md", "/claude.md", "SKILL.md"),
    *(".mergewright", ".agents", ".agent", ".claude", ".claude-plugin", ".codex", ".gemini"),
    *(".cursor", ".windsurf", ".roo", ".kilocode", ".kiro", ".junie", ".continue", ".amazonq"),
    *(".augment", ".openhands", ".opencode", ".qwen", ".trae", ".devin", ".goose", ".factory"),
    *(".cursorrules", ".windsurfrules", ".clinerules", ".roorules*", ".roomodes", ".goosehints"),
    *("/.rules", ".augment-guidelines", ".aider.conf.yml", "opencode.json", "opencode.jsonc"),
    *(".mcp.json", "**/.vscode/mcp.json", "/.github/copilot-instructions.md"),
    *(f"/.github/{name}" for name in ("instructions", "prompts", "agents", "chatmodes", "skills")),
    "/.github/hooks",
)
_IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")
_MAX_HOPS, _MAX_FOLLOWED, _MAX_BYTES = 5, 200, 100_000


def instructs_agents(path: str, reached: frozenset[str] = frozenset()) -> bool:
    return matches(_PATTERNS, path) or not reached.isdisjoint(_with_folders(path))


async def find_reached(objects: Objects, base: str) -> frozenset[str]:
    """The files and folders that are instructions under another name.

    Those are a skill's folder, a link's target, and what a file imports with `@path`.
    """
    entries = await objects.entries(base)
    reached = {posixpath.dirname(path) for path in entries if path.endswith("/SKILL.md")}
    links = {path for path, entry in entries.items() if entry.mode == SYMLINK}
    importing = {path for path in entries if path.endswith(("AGENTS.md", "CLAUDE.md", "GEMINI.md"))}
    done: set[str] = set()
    for _ in range(_MAX_HOPS):
        known = frozenset(reached)
        waiting = (links | importing | (known & entries.keys())) - done
        paths = sorted((p for p in waiting if instructs_agents(p, known)), key=_nearest_first)
        if not paths:
            break
        done.update(paths := paths[:_MAX_FOLLOWED])
        blobs = await objects.find(base, paths)
        heads = await objects.heads(blobs.values(), _MAX_BYTES)
        for path, blob in blobs.items():
            text = heads[blob].decode(errors="replace")
            targets = set(_beside(path, [text] if path in links else _IMPORT.findall(text)))
            reached |= targets if path in links else targets & entries.keys()
    return frozenset(reached)


def _nearest_first(path: str) -> tuple[int, str]:
    return path.count("/"), path


def _beside(path: str, names: Iterable[str]) -> Iterator[str]:
    return (posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names)


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
