"""This module reads the settings of linters, type checkers and coverage tools into one form."""

import configparser
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from worktrees.languages.constructs.settings import Setting, script_settings

CheckerSettings = dict[tuple[str, ...], list[str]]
"""Values by their keys. The first key is the tool, wherever its settings are kept."""

MAX_SETTINGS = 20_000
_TOOLS = (
    "ruff|flake8|pycodestyle|pydocstyle|pylint|mypy|pyright|bandit|coverage|eslint|oxlint|biome"
    "|tsconfig|jsconfig|golangci|staticcheck|clippy|rubocop|codecov|nyc|c8|jest|vitest|xo|pytest"
    "|pre-commit|clang-tidy|lints"
)
_OWN_FILE = re.compile(
    rf"\.?({_TOOLS}|vite)(rc|config|ignore|-config|_todo|\.[\w.-]+?)?"
    r"(\.(toml|ini|cfg|conf|jsonc?|ya?ml|[cm]?[jt]s))?"
)
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
_SECTION = re.compile(rf"(?:based)?({_TOOLS})(?:config)?(?:[:.-](.+))?")
_FILLER = {"tool", "lint", "workspace", "ini-options", "compileroptions"}


def read_settings(path: str, text: str) -> CheckerSettings | None:
    """None if the file holds no such settings, or cannot be read."""
    name = PurePosixPath(path).name
    own = _OWN_FILE.fullmatch(name)
    is_code = name.endswith(("js", "ts")) and not re.search(r"rc\.|\.config\.", name)
    if not (name in _SHARED_FILES or (own and _is_settings(name) and not is_code)):
        return None
    import yaml  # Slow to import, and few changes touch such a file.

    try:
        flat = _read(name, text)
    except (ValueError, RecursionError, configparser.Error, yaml.YAMLError):
        return None
    if flat is None:
        return None
    settings = defaultdict(list)
    for keys, value in flat:
        lowered = (key.lower().replace("_", "-").removeprefix("tool:") for key in keys)
        first, *rest = [key for key in lowered if key not in _FILLER] or [""]
        section = _SECTION.fullmatch(first)
        if section and (not own or section[1] == own[1]):
            settings[section[1], *filter(None, [section[2]]), *rest].append(value)
        elif own:
            settings[own[1], first, *rest].append(value)
    return dict(settings)


def _is_settings(name: str) -> bool:
    formats = r"(^\.[\w-]+|rc|\.(toml|ini|cfg|conf|jsonc?|ya?ml|[cm]?[jt]s))$"
    return bool(re.search(formats, name))


def _read(name: str, text: str) -> list[Setting] | None:
    if name.endswith("ignore"):
        lines = (line.strip() for line in text.split("\n"))
        return [(("ignore",), line) for line in lines if line and line[0] not in "#!"]
    if name.endswith((".toml", ".conf")):
        return list(_flatten(tomllib.loads(text)))
    if name.endswith(("json", "jsonc", "js", "ts")) or text.lstrip().startswith("{"):
        return script_settings(name, text)
    if name.endswith(("yml", "yaml", "tidy", "eslintrc")):
        import yaml

        return list(_flatten(yaml.load(text, yaml.BaseLoader)))
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes="#"
    )
    parser.read_string(text)
    return [
        ((section, key), item.strip())
        for section in parser.sections()
        for key, value in parser[section].items()
        for item in re.split(r"[,\n]", value)
        if item.strip()
    ]


def _flatten(data: object) -> Iterator[Setting]:
    """YAML's aliases can make a small file endless, so the walk is bounded."""
    pending: list[tuple[tuple[str, ...], object]] = [((), data)]
    for _ in range(MAX_SETTINGS):
        if not pending:
            return
        keys, value = pending.pop()
        if isinstance(value, dict):
            # The entries of mypy's `overrides` are told apart by the modules that they name.
            scope = (
                (str(value["module"])[:80],)
                if keys[-1:] == ("overrides",) and "module" in value
                else ()
            )
            pending += (((*keys, *scope, str(key)), item) for key, item in value.items())
        elif isinstance(value, list):
            pending += ((keys, item) for item in reversed(value))
        elif keys:
            yield keys, str(value)
