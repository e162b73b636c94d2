"""Writes commands.md and settings.md from the command line and the settings' models."""

import inspect
import json
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.main import get_command

from orchestrator.cli.main import COMMANDS, build_app
from orchestrator.config.limits import Limits, seconds
from orchestrator.config.reading import fields_of
from orchestrator.config.settings import Settings
from worktrees.project import Project

GENERATED = "<!-- Written by `make docs` from the code. Edit that, not this. -->"
FIRST_STEPS = """\
A first try, in a clone of your own. None of these needs a key:

```sh
mergewright init
mergewright doctor
mergewright verify
mergewright verify my-branch --no-review
mergewright merge my-branch --into main
```"""
COMPLETION = """\
## Shell completion

`mergewright --install-completion` adds completion of commands and flags to bash, zsh or fish.
`mergewright --show-completion` prints the script instead."""
SOURCES = """\
| Source | Sets |
|---|---|
| `mergewright.toml` in the repository, which `mergewright init` writes | \
[How it is tested](#repository). It may also lower the [limits](#limits). |
| The operator's `config.toml`, in `MERGEWRIGHT_HOME` or else the platform's settings folder \
(`mergewright doctor` names it) | The limits, and everything after them on this page |
| The environment | The same, and wins over `config.toml` |
| [Flags](commands.md) | Win over all of these |

`mergewright.toml` is read from the base commit, so a change cannot set its own rules. An \
uncommitted edit in a local checkout is read too.

```toml
# config.toml
max_cost = 10
deadline = "45m"

[models]
effort = "high"
```

In the environment, those are `MERGEWRIGHT_MAX_COST`, `MERGEWRIGHT_DEADLINE` and \
`MERGEWRIGHT_MODELS__EFFORT`. Write lists and tables there as JSON. A setting whose default is \
shown as a duration takes seconds, or text such as `90s`, `20m`, `1h30m` and `7d`."""


def commands_page() -> str:
    root: Any = get_command(build_app())
    rows = [(f"[`{name}`](#{name})", summary) for name, (_, summary) in COMMANDS.items()]
    parts = ["# Commands", GENERATED, inspect.cleandoc(root.help)]
    parts += [_table(("Command", "What it does"), rows), FIRST_STEPS]
    for name in COMMANDS:
        command = root.commands[name]
        shown = [each for each in command.params if not each.hidden]
        arguments = [_usage(each) for each in shown if each.param_type_name == "argument"]
        usage = " ".join(["mergewright", name, *arguments, "[OPTIONS]"])
        parts += [f"## {name}", f"```text\n{usage}\n```", inspect.cleandoc(command.help)]
        if shown:
            rows = [(f"`{_usage(each)}`", _meaning(name, each)) for each in shown]
            parts.append(_table(("Argument", "Meaning"), rows))
    return "\n\n".join([*parts, COMPLETION]) + "\n"


def _usage(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value if parameter.required else f"[{value.strip('[]')}]"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {value}"


def _meaning(command: str, parameter: Any) -> str:
    if not parameter.help:
        raise ValueError(f"`{parameter.name}` of `{command}` needs a help text.")
    has_default = parameter.default and "default" not in parameter.help.lower()
    return str(parameter.help) + (f" Default: `{parameter.default}`." if has_default else "")


def settings_page() -> str:
    sections = {"Repository": list(fields_of(Project)), "Limits": list(fields_of(Limits))}
    sections["General"] = []
    for name, field in fields_of(Settings):
        if name not in Limits.model_fields and (field.description or not _is_table(field)):
            table, _, key = name.rpartition(".")
            sections.setdefault(f"`[{table}]`" if table else "General", []).append((key, field))
    parts = ["# Settings", GENERATED, SOURCES]
    for title, fields in sections.items():
        rows = [(f"`{name}`", _default(field), _described(name, field)) for name, field in fields]
        parts += [f"## {title}", _table(("Setting", "Default", "Meaning"), rows)]
    return "\n\n".join(parts) + "\n"


def _is_table(field: FieldInfo) -> bool:
    kinds = (field.annotation, *get_args(field.annotation))
    return any(isinstance(kind, type) and issubclass(kind, BaseModel) for kind in kinds)


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required() or field.default_factory or value in (None, "", (), {}):
        return ""
    if any(getattr(each, "func", None) is seconds for each in field.metadata):
        return f'`"{value / 60:g}m"`' if value % 60 == 0 else f'`"{value:g}s"`'
    if isinstance(value, dict):
        return ", ".join(f"`{key} = {json.dumps(each)}`" for key, each in value.items())
    return f"`{json.dumps(value)}`"


def _described(name: str, field: FieldInfo) -> str:
    if not field.description:
        raise ValueError(f"The setting `{name}` needs a description.")
    kinds = (field.annotation, *get_args(field.annotation))
    choices = [f"`{c}`" for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
    return field.description + (f" Choices: {', '.join(choices)}." if choices else "")


def _table(headings: tuple[str, ...], rows: list[Any]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headings, *rows)]
    lines.insert(1, " | ".join("---" for _ in headings))
    return "\n".join(f"| {line} |" for line in lines)


PAGES = {"commands.md": commands_page, "settings.md": settings_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), "utf-8")
