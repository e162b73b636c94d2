"""These functions decide which paths a list of globs covers."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_LOCK_FILES = frozenset(
    {
        "Cargo.lock",
        "Gemfile.lock",
        "Package.resolved",
        "Pipfile.lock",
        "bun.lock",
        "bun.lockb",
        "composer.lock",
        "deno.lock",
        "flake.lock",
        "go.sum",
        "go.work.sum",
        "gradle.lockfile",
        "mix.lock",
        "npm-shrinkwrap.json",
        "package-lock.json",
        "packages.lock.json",
        "pdm.lock",
        "pixi.lock",
        "pnpm-lock.yaml",
        "poetry.lock",
        "pubspec.lock",
        "pylock.toml",
        "uv.lock",
        "yarn.lock",
    }
)


def matches(globs: Sequence[str], path: str) -> bool:
    """Match as .gitignore does. A path given literally matches too, such as `app/[id].tsx`."""
    literal = any(f"{path}/".startswith(f"{glob.rstrip('/')}/") for glob in globs if "[" in glob)
    return literal or _spec(tuple(globs)).match_file(path)


def in_scope(scope: Sequence[str], path: str) -> bool:
    return is_lock_file(path) or matches(scope, path)


def is_lock_file(path: str) -> bool:
    return path.rpartition("/")[2] in _LOCK_FILES


@lru_cache(maxsize=256)
def _spec(globs: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # Every command imports this module, and few match a path.

    return GitIgnoreSpec.from_lines(_pattern(glob.strip()) for glob in globs)


def _pattern(glob: str) -> str:
    if glob in (".", "./", "/"):
        return "**"
    if glob == "!" or glob.endswith("\\"):  # Git lets a malformed pattern match nothing.
        return ""
    return glob[1:] if glob.startswith("./") else glob
