"""This module recognises a change that only turns on checks of a type checker."""

import configparser
import re
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath

from worktrees.languages.nodes import field, parts, text
from worktrees.languages.parsed import unquote
from worktrees.languages.parsing import parse

Values = dict[tuple[str, ...], str]

# `strict`, `alwaysStrict` and `strictNullChecks` are left out, since they can alter what tsc emits.
_TSC = re.compile(
    r"noImplicit(Any|Returns|This|Override)|noUnused(Locals|Parameters)|noFallthroughCasesInSwitch"
    r"|noUncheckedIndexedAccess|noPropertyAccessFromIndexSignature|exactOptionalPropertyTypes"
    r"|strict(FunctionTypes|BindCallApply|PropertyInitialization)|useUnknownInCatchVariables"
    r"|forceConsistentCasingInFileNames"
)
_MYPY = re.compile(r"strict(_equality)?|(disallow|warn)_\w+|check_untyped_defs|extra_checks")


def only_tightens(path: str, old: str, new: str) -> bool:
    """Whether the file turns on such checks, and holds every other value as it did."""
    name = PurePosixPath(path).name
    section: tuple[str, ...]
    if re.fullmatch(r"[jt]sconfig(\.[\w-]+)*\.json", name):
        read, section, checks = _json, ("compilerOptions",), _TSC
    elif name == "pyproject.toml":
        read, section, checks = _toml, ("tool", "mypy"), _MYPY
    elif name in ("mypy.ini", ".mypy.ini", "setup.cfg"):
        read, section, checks = _ini, ("mypy",), _MYPY
    else:
        return False
    try:
        before, after = read(old), read(new)
    except (ValueError, RecursionError, configparser.Error):
        return False
    changed = {keys for keys, _ in before.items() ^ after.items()}
    return bool(changed) and all(
        keys[:-1] == section and checks.fullmatch(keys[-1]) and after.get(keys) in ("true", "True")
        for keys in changed
    )


def _json(source: str) -> Values:
    """It may have comments. Only the top level and `compilerOptions` are taken apart."""
    file = parse("settings.js", f"({source}\n)")
    if not file or file.problem or len(parts(file.root)) != 1:
        raise ValueError("not JSON")
    values: Values = {}
    for pair in parts(file.unwrap(parts(file.root)[0])):
        key, value = unquote(text(field(pair, "key"))), field(pair, "value")
        if key == "compilerOptions" and value and value.type == "object":
            for each in parts(value):
                values[key, unquote(text(field(each, "key")))] = text(field(each, "value"))
        else:
            values[key,] = text(value or pair)
    return values


def _toml(source: str) -> Values:
    def below(keys: tuple[str, ...], value: object) -> Iterator[tuple[tuple[str, ...], str]]:
        if isinstance(value, dict) and value:
            for key, item in value.items():
                yield from below((*keys, key), item)
        else:
            yield keys, repr(value)

    return dict(below((), tomllib.loads(source)))


def _ini(source: str) -> Values:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(source)
    return {(name, key): value for name in parser for key, value in parser[name].items()}
