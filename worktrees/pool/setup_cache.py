"""This cache keeps what `setup` installed, for as long as the lock files stay the same."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Sequence
from fnmatch import translate
from pathlib import Path, PurePosixPath

from worktrees.confined import Confined
from worktrees.dependencies import NATIVE_SOURCES, Dependencies, is_dependency_folder
from worktrees.files import is_plain_folder, remove
from worktrees.git.mirror import Mirror
from worktrees.sandbox.environment import STORES
from worktrees.scope import is_lock_file

_MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "*requirements*.txt", "*.gemspec"),
    *("*requirements*.in", "*constraints*.in", "*.versions.toml", "gradle*.properties"),
    *("*constraints*.txt", "environment.y*ml", ".python-version", "tox.ini"),
    *("package.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc*", ".nvmrc", "*.patch"),
    *("Cargo.toml", "rust-toolchain*", "go.mod", "go.work", "Gemfile", "composer.json", "mix.exs"),
    *("pom.xml", "*.gradle", "*.gradle.kts", "*.csproj", ".tool-versions", "Makefile"),
)
_MANIFEST = re.compile("|".join(map(translate, (*_MANIFESTS, *NATIVE_SOURCES))))
_STORES = (*STORES, ".local/lib", ".gem")
_STATE_THEIR_VERSION = ("package.json", "package-lock.json", "npm-shrinkwrap.json")
_DISPOSABLE = ("__pycache__", ".pytest_cache")


async def fingerprint(mirror: Mirror, commit: str, command: str) -> str:
    """Covers the command, the files that it names, lock files, manifests and extensions' source."""
    words = {word.strip("'\";&()").removeprefix("./") for word in command.split()}
    ids = {
        path: entry.id
        for path, entry in (await mirror.entries(commit)).items()
        if path in words or _decides_install(path)
    }
    npm = [path for path in ids if path.rpartition("/")[2] in _STATE_THEIR_VERSION]
    manifests = await mirror.read_many(commit, npm)
    # One package of a workspace may be linked to another, or fetched, by that other's version.
    if sum(path.endswith("package.json") for path in manifests) == 1:
        ids |= {path: _without_version(data) or ids[path] for path, data in manifests.items()}
    return digest(command, ids)


def _without_version(data: bytes) -> str | None:
    """A release changes the package's own version, and nothing that is installed."""
    try:
        manifest = json.loads(data)
        for table in (manifest, manifest.get("packages", {}).get("", {})):
            table.pop("version", None)
    except (ValueError, AttributeError, TypeError, RecursionError):
        return None
    return digest(manifest)


def _decides_install(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    listed = folder.endswith("requirements") or (
        "requirements" in folder.split("/") and name.endswith((".txt", ".in"))
    )
    return listed or is_lock_file(name) or bool(_MANIFEST.match(name))


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:20]


def store(folder: Path, tree: Path, names: Sequence[str], home: Path) -> None:
    """Move setup's output to `folder`, all or nothing.

    Of its home only package stores are kept, since a token may have been written elsewhere.
    """
    draft = folder.with_suffix(".draft")
    remove(draft)
    draft.mkdir(parents=True)
    names = [name for name in names if PurePosixPath(name).name not in _DISPOSABLE]
    stores = [name for name in _STORES if Confined(home).kind(name) == stat.S_IFDIR]
    for source, part, moved in ((tree, "tree", names), (home, "home", stores)):
        for name in moved:
            Confined(draft).make_folder(Path(part, name).parent)
            Confined(source).move_out(name, draft / part / name)
    stores = [name for name in stores if is_plain_folder(draft, f"home/{name}")]
    (draft / "contents.json").write_text(json.dumps({"tree": names, "home": stores}))
    draft.rename(folder)


def load(folder: Path) -> Dependencies:
    contents = json.loads((folder / "contents.json").read_text())
    os.utime(folder)
    found = Dependencies(stores={name: folder / "home" / name for name in contents["home"]})
    for name in contents["tree"]:
        path = folder / "tree" / name
        large = not path.is_symlink() and is_dependency_folder(path)
        (found.folders if large else found.files)[name] = path
    return found
