"""This module writes the files that `init` puts in a checkout."""

import json
import os
import sys
from importlib.resources import files
from pathlib import Path

from orchestrator.config.policy import policy_text
from worktrees.errors import InputError
from worktrees.project import Project

_HEADER = "# How Mergewright tests this repository. Commit it: it is read from the base commit."
# Shown, commented out, for each setting that has no value.
_EXAMPLES = {
    "setup": "make install",
    "check": "make test",
    "lint": "make lint",
    "protected": "deploy/**",
}


def settings_text(project: Project) -> str:
    values = project.model_dump(exclude_defaults=True, exclude={"policy"})
    if not values.get("setup") and any(sys.executable in each for each in project.check):
        del values["check"]  # A path of this machine, which detection will find again.
    parts = [_HEADER]
    for name, field in Project.model_fields.items():
        if name in values:
            parts.append(f"# {field.description}\n{name} = {_toml(values[name])}")
        elif name in _EXAMPLES:
            parts.append(f"# {field.description}\n# {name} = {_toml(_EXAMPLES[name])}")
    parts.append(policy_text(project.policy).rstrip())
    return "\n\n".join(parts) + "\n"


def workflows(forge: str) -> dict[str, str]:
    """The text of each workflow that ships with Mergewright, by its path in a repository."""
    shipped = sorted(files("orchestrator").joinpath("workflows").iterdir(), key=str)
    return {
        f".{forge}/workflows/{file.name}": file.read_text("utf-8")
        for file in shipped
        if file.name.endswith(".yml")
    }


def is_taken(checkout: Path, name: str) -> bool:
    return os.path.lexists(checkout / name)


def write(checkout: Path, name: str, text: str) -> None:
    """Replace a link rather than write through it: a cloned repository chooses where it leads."""
    path = checkout / name
    if not path.parent.resolve().is_relative_to(checkout):
        raise InputError(f"{path.parent} leads out of the repository.", "Make it a plain folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text, "utf-8", "surrogateescape")  # An argument may hold any bytes.


def _toml(value: str | tuple[str, ...]) -> str:
    if isinstance(value, tuple):
        items = [_toml(item) for item in value]
        return items[0] if len(items) == 1 else "[\n" + "".join(f"  {i},\n" for i in items) + "]"
    if '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)
