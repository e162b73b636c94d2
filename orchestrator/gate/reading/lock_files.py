"""This module says which packages a change to a lock file moves, as `soupsieve 2.4.1 → 2.8.4`."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Pins = Iterable[tuple[str, str]]
_HOST = re.compile(r"\b(?:https?|git|ssh)://(?:[^/@\s\"']*@)?([\w.-]+)")


def describe_moves(name: str, old: str, new: str) -> list[str] | None:
    """One row for each package. None if this is no format that we know, or it is malformed."""
    if name not in _READERS:
        return None
    try:
        before, after = _versions(name, old), _versions(name, new)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if not before and not after:
        return None
    hosts = sorted(set(_HOST.findall(new)) - set(_HOST.findall(old))) if old else []
    moves = [
        _move(package, before[package] - after[package], after[package] - before[package])
        for package in sorted(before.keys() | after.keys())
        if before[package] != after[package]
    ]
    same = ["No version moves, but hashes, addresses or other details do."]
    return [f"A new host: {host}" for host in hosts] + (moves or same)


def _move(package: str, gone: set[str], come: set[str]) -> str:
    old, new = ", ".join(sorted(gone)), ", ".join(sorted(come))
    if old and new:
        return f"{package} {old} → {new}"
    return f"{package} {new} added" if new else f"{package} {old} removed"


def _versions(name: str, text: str) -> defaultdict[str, set[str]]:
    versions = defaultdict[str, set[str]](set)
    for package, version in _READERS[name](text) if text.strip() else ():
        versions[str(package)].add(str(version))
    return versions


def _listed(tables: dict[str, Any], *keys: str) -> Pins:
    entries = (entry for key in keys for entry in tables.get(key, ()))
    return ((entry["name"], entry["version"]) for entry in entries if "version" in entry)


def _toml(text: str) -> Pins:
    return _listed(tomllib.loads(text), "package", "packages")


def _composer(text: str) -> Pins:
    return _listed(json.loads(text), "packages", "packages-dev")


def _pipenv(text: str) -> Pins:
    groups = (group for name, group in json.loads(text).items() if name != "_meta")
    return (
        (package, entry.get("version", entry.get("ref", "?")).removeprefix("=="))
        for group in groups
        for package, entry in group.items()
    )


def _npm(text: str) -> Pins:
    lock = json.loads(text)
    if "packages" not in lock:
        return _nested(lock)
    return (
        (path.rpartition("node_modules/")[2], entry["version"])
        for path, entry in lock["packages"].items()
        if "node_modules/" in path and "version" in entry
    )


def _nested(entry: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for package, inner in entry.get("dependencies", {}).items():
        yield package, inner["version"]
        yield from _nested(inner)


def _lines(pattern: str) -> Callable[[str], Pins]:
    return re.compile(pattern, re.MULTILINE).findall


_READERS: dict[str, Callable[[str], Pins]] = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Cargo.lock"), _toml),
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _npm),
    **dict.fromkeys(("go.sum", "go.work.sum"), _lines(r"^(\S+) (v[^\s/]+)")),
    "Pipfile.lock": _pipenv,
    "composer.lock": _composer,
    "yarn.lock": _lines(r'^"?(@?[^\s@"#]+)@.*:\n  version:? "?([^\s"]+)'),
    "pnpm-lock.yaml": _lines(r"^  '?/?((?:@[\w.-]+/)?[\w.-]+)[@/](\d[^\s:'(_]*)"),
    "bun.lock": _lines(r'^ +"[^"\n]+": \["(@?[^@"\n]+)@([^"\n]+)"'),
    "Gemfile.lock": _lines(r"^    ([\w.-]+) \((\S+)\)$"),
    "gradle.lockfile": _lines(r"^([\w.-]+:[\w.-]+):([^=\s]+)="),
    "mix.lock": _lines(r'^ +"(\w+)": \{:hex, :\w+, "([^"\n]+)"'),
}
