"""This module says which of a file's public names a project's users can get at."""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from worktrees.languages.exports.interface import SCRIPTS, module_paths
from worktrees.languages.exports.offers import Interface
from worktrees.languages.exports.snapshot import Snapshot

MAX_FOLLOWED = 200
_BUILT = re.compile(r"^(\./)?(dist|build|lib|out)(/(esm|cjs|types))?/")


async def reachable(tree: Snapshot, path: str) -> set[str] | None:
    """The top-level names that others pass on from a hidden file. None if it is not hidden."""
    file = PurePosixPath(path)
    if file.suffix in (".py", ".pyi"):
        return await _python(tree, file)
    if path.endswith(SCRIPTS):
        return await _script(tree, file)
    if file.suffix == ".rs":
        return await _rust(tree, file)
    return set() if {"internal", "private"} & set(file.parts) else None


async def _python(tree: Snapshot, file: PurePosixPath) -> set[str] | None:
    if not any(re.match(r"_(?!_init__)|internal$", part) for part in file.parts):
        return None
    packages = [str(folder / "__init__.py") for folder in file.parents]
    return await _passed_on(
        tree, [p for p in packages if not re.search(r"(^|/)_[^_]", p)], str(file)
    )


async def _script(tree: Snapshot, file: PurePosixPath) -> set[str] | None:
    """A package hides its modules by listing `exports`, or by shipping a build of them."""
    for folder in file.parents:
        if written := await tree.text(str(folder / "package.json")):
            try:
                manifest = dict(json.loads(written))
            except (ValueError, TypeError, RecursionError):
                return None
            named = list(
                _strings([manifest.get(k) for k in ("exports", "main", "module", "types")])
            )
            entries = [found for n in named if (found := await _entry(tree, str(folder), n))]
            is_open = "exports" not in manifest and await tree.text(
                posixpath.normpath(f"{folder}/{manifest.get('main')}")
            )
            if not entries or is_open or any("*" in name for name in named):
                return None
            return await _passed_on(tree, entries, str(file))
    return None


async def _entry(tree: Snapshot, folder: str, named: str) -> str | None:
    stem = re.sub(r"(\.(d|esm|cjs|min))?\.\w+$", "", named)
    guesses = [stem, _BUILT.sub("src/", stem), *["src/index"] * bool(_BUILT.match(stem))]
    importer = f"{folder}/package.js"
    return await tree.first([p for each in guesses for p in module_paths(importer, f"./{each}")])


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


async def _passed_on(tree: Snapshot, entries: list[str], target: str) -> set[str] | None:
    names, seen = set[str](), set[str]()
    while entries and len(seen) < MAX_FOLLOWED:
        if (path := entries.pop()) == target:
            return None
        interface = None if path in seen else await tree.interface(path)
        seen.add(path)
        if interface:
            for name in (name for name, offer in interface.offers.items() if offer.is_public):
                found = await tree.look_up(path, name) if "." not in name else None
                names.update([found.name] if found and found.path == target else [])
            for module in interface.wildcards:
                entries += filter(None, [await tree.first(module_paths(path, module))])
    return names


async def _rust(tree: Snapshot, file: PurePosixPath) -> set[str] | None:
    """A module is shown if each `mod` down from `lib.rs` is `pub`. A binary shows nothing."""
    root = await tree.first([str(folder / "lib.rs") for folder in file.parents])
    if root is None or file.name == "main.rs":
        return set()
    folder = PurePosixPath(root).parent
    steps = [s for s in file.relative_to(folder).with_suffix("").parts if s not in ("mod", "lib")]
    above, names, is_shown = root, set[str](), True
    for step in steps:
        interface = await tree.interface(above) or Interface()
        names |= {name for name, offer in interface.offers.items() if offer.origin}
        is_pub = step in interface.offers and interface.offers[step].is_public
        is_shown &= is_pub or any(f"{step}::*" in each for each in interface.wildcards)
        folder /= step
        above = await tree.first([f"{folder}.rs", f"{folder}/mod.rs"]) or ""
    return None if is_shown else names
