"""This module gathers what agents are told about a repository before their first step."""

import asyncio
import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from agents.knowledge.base_files import BaseFiles
from agents.knowledge.repo_map import draw_map
from skills import loader
from skills.loader import Skill, SkillFolder

if TYPE_CHECKING:
    from worktrees.git.mirror import Mirror

SKILL_FOLDERS = (".mergewright/skills", ".agents/skills", ".claude/skills")
ROOT_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
MAX_INSTRUCTIONS = 24_000
MAX_SKILLS = 50
_MAX_READ_BYTES = 1_000_000
_MAX_NESTED = 40


class Knowledge(BaseModel, frozen=True, extra="forbid"):
    instructions: str = ""
    """AGENTS.md and CLAUDE.md, as the base commit has them."""
    skills: tuple[Skill, ...] = ()
    lessons: tuple[str, ...] = ()
    repo_map: str = ""
    warnings: tuple[str, ...] = ()
    """For the user, not for the model."""


async def gather(
    mirror: "Mirror", base: str, issue: str, *, operator_skills: Path, lessons: Sequence[str]
) -> Knowledge:
    """Read the base commit and never a worktree, so that no change rewrites its own rules."""
    files = await BaseFiles.list(mirror, base)
    (instructions, too_long), (skills, skipped), repo_map = await asyncio.gather(
        _instructions(files), _skills(files, operator_skills), draw_map(files, issue)
    )
    return Knowledge(
        instructions=instructions,
        skills=skills,
        lessons=tuple(lessons),
        repo_map=repo_map,
        warnings=(*too_long, *skipped),
    )


async def _instructions(files: BaseFiles) -> tuple[str, list[str]]:
    names: dict[str, str] = {}
    for name in ROOT_INSTRUCTIONS:
        if (path := await files.follow(name)) in files.sizes:
            names.setdefault(path, name)
    contents = await files.read(path for path in names if files.sizes[path] <= _MAX_READ_BYTES)
    sections: dict[str, str] = {}
    warnings = []
    for path, name in names.items():
        text = loader.as_text(contents.get(path, b"")).strip()
        if path not in contents or len(text) > MAX_INSTRUCTIONS:
            text = f"{text[:MAX_INSTRUCTIONS]}\n[Too long to show whole. Read the rest in {name}.]"
            warnings.append(
                f"{name} is over {MAX_INSTRUCTIONS:,} characters: agents must open it to read all."
            )
        if text:
            sections.setdefault(text, f"## {name}\n\n{text}")
    return "\n\n".join([*sections.values(), *_nested_instructions(files)]), warnings


def _nested_instructions(files: BaseFiles) -> list[str]:
    paths = [
        path
        for path in (*files.sizes, *files.links)
        if path.endswith(("/AGENTS.md", "/CLAUDE.md")) and path not in ROOT_INSTRUCTIONS
    ]
    if not paths:
        return []
    paths.sort(key=lambda path: (path.count("/"), path))
    lines = [f"- {path}" for path in paths[:_MAX_NESTED]]
    if len(paths) > _MAX_NESTED:
        lines.append(f"- and {len(paths) - _MAX_NESTED} more")
    advice = "Read one before you work in its folder. The nearest to a file wins."
    return ["\n".join(["## Instructions in subfolders", "", advice, *lines])]


async def _skills(files: BaseFiles, operator: Path) -> tuple[tuple[Skill, ...], tuple[str, ...]]:
    found, warnings = await _skill_folders(files)
    chosen = {}
    for place, members in found.items():
        paths = {name: await files.follow(path) for name, path in members.items()}
        sizes = {name: files.sizes[path] for name, path in paths.items() if path in files.sizes}
        chosen[place] = {name: paths[name] for name in loader.within_limits(sizes)}
    contents = await files.read(path for paths in chosen.values() for path in paths.values())
    repository = [
        SkillFolder(place, "repository", {name: contents[path] for name, path in paths.items()})
        for place, paths in chosen.items()
    ]
    skills, skipped = await asyncio.to_thread(_load_with_local, repository, operator)
    return skills, (*warnings, *skipped)


async def _skill_folders(files: BaseFiles) -> tuple[dict[str, dict[str, str]], list[str]]:
    """The members of each skill's folder. Projects often link one client's folder to another's."""
    found: dict[str, dict[str, str]] = {}
    warnings = []
    for root in [await files.follow(root) for root in SKILL_FOLDERS]:
        for name in sorted({inside.partition("/")[0] for inside in files.under(root)}):
            place = await files.follow(posixpath.normpath(f"{root}/{name}"))
            manifest = f"{place}/{loader.MANIFEST}"
            if place in found or not (manifest in files.sizes or manifest in files.links):
                continue
            if len(found) == MAX_SKILLS:
                warnings.append(f"Skipped the skills from {place} on: {len(found)} is the limit.")
                return found, warnings
            found[place] = files.under(place)
    return found, warnings


def _load_with_local(
    repository: list[SkillFolder], operator: Path
) -> tuple[tuple[Skill, ...], tuple[str, ...]]:
    own = loader.read_folders(operator, "operator")
    return loader.load([*repository, *own, *loader.read_folders(loader.PACKAGE, "package")])
