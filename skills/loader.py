"""The loader reads skills in the Agent Skills format: each is a folder that holds a SKILL.md."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

PACKAGE = Path(__file__).parent
MANIFEST = "SKILL.md"
MAX_FILE_BYTES = 100_000
MAX_SKILL_BYTES = 200_000
MAX_DESCRIPTION = 1024

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"[\w.-]{1,64}")
# Other clients accept `description: Use when: ...`, so published skills are written that way.
_PLAIN_DESCRIPTION = re.compile(r"^description:[ \t]+(?=[^\s\"'|>\[{])", re.MULTILINE)


class Skill(BaseModel, frozen=True, extra="forbid"):
    name: str
    description: str
    body: str
    files: dict[str, str] = {}
    """The text files beside SKILL.md, by their path inside the skill's folder."""
    origin: str = "package"
    """`repository`, `operator` or `package`."""


@dataclass(frozen=True)
class SkillFolder:
    """A skill as it was found, not yet understood."""

    path: str
    origin: str
    files: Mapping[str, bytes]
    """Those that `within_limits` chose."""


class _MalformedError(Exception):
    """Says why a folder is no skill."""


def load(folders: Iterable[SkillFolder]) -> tuple[tuple[Skill, ...], tuple[str, ...]]:
    """The skills, and a warning for each that is skipped. Of two with one name, the first wins."""
    skills: dict[str, Skill] = {}
    warnings = []
    for folder in folders:
        try:
            skill = _parse(folder)
        except _MalformedError as error:
            warnings.append(f"Skipped the skill {folder.path}: {error}.")
        else:
            skills.setdefault(skill.name, skill)
    return tuple(skills[name] for name in sorted(skills)), tuple(warnings)


def within_limits(sizes: Mapping[str, int]) -> list[str]:
    """The files of one skill that are to be read, given the size of each."""
    chosen, left = [], MAX_SKILL_BYTES
    for name in sorted(sizes, key=lambda name: (name != MANIFEST, sizes[name], name)):
        if sizes[name] <= min(left, MAX_FILE_BYTES):
            chosen.append(name)
            left -= sizes[name] + len(name)
    return chosen


def read_folders(root: Path, origin: str) -> list[SkillFolder]:
    """The skills directly under a folder on disk, which need not exist."""
    manifests = sorted(root.glob(f"*/{MANIFEST}"))
    return [SkillFolder(str(path.parent), origin, _read_files(path.parent)) for path in manifests]


def as_text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _read_files(folder: Path) -> dict[str, bytes]:
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    try:
        # A cloned skill has a `.git`, and a used one may have an `.env`.
        sizes = {
            name: path.stat().st_size
            for name, path in paths.items()
            if "/." not in f"/{name}" and path.is_file()
        }
        return {name: paths[name].read_bytes() for name in within_limits(sizes)}
    except OSError:
        return {}


def _parse(folder: SkillFolder) -> Skill:
    if MANIFEST not in folder.files:
        raise _MalformedError(f"{MANIFEST} is unreadable, or over {MAX_FILE_BYTES:,} bytes")
    parts = _FRONT_MATTER.match(as_text(folder.files[MANIFEST]))
    if not parts:
        raise _MalformedError(f"{MANIFEST} does not start with front matter between two --- lines")
    fields = _fields(parts[1])
    name = fields.get("name") or Path(folder.path).name
    description = fields.get("description")
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise _MalformedError("its name is not 1 to 64 letters, digits and hyphens")
    if not (isinstance(description, str) and description.strip()):
        raise _MalformedError("it has no description")
    return Skill(
        name=name,
        description=" ".join(description.split())[:MAX_DESCRIPTION],
        body=parts[2].strip(),
        files={
            path: as_text(data)
            for path, data in sorted(folder.files.items())
            if path != MANIFEST and b"\0" not in data
        },
        origin=folder.origin,
    )


def _fields(front_matter: str) -> dict[str, object]:
    import yaml

    try:
        # The base loader builds only strings, lists and mappings: `name: 2024` stays text.
        fields = yaml.load(
            _PLAIN_DESCRIPTION.sub("description: >\n ", front_matter), yaml.BaseLoader
        )
    except (yaml.YAMLError, RecursionError):
        raise _MalformedError("its front matter is not valid YAML") from None
    return fields if isinstance(fields, dict) else {}
