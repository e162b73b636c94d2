"""This module reads a file's interface, and says where the modules that it names may be."""

import posixpath
from collections.abc import Callable

from worktrees.languages.exports import c, go, java, javascript, python, ruby, rust
from worktrees.languages.exports.offers import Interface
from worktrees.languages.parsed import ParsedFile

_READERS: dict[str, Callable[[ParsedFile], Interface]] = {
    "python": python.read,
    "javascript": javascript.read,
    "typescript": javascript.read,
    "go": go.read,
    "rust": rust.read,
    "java": java.read,
    "ruby": ruby.read,
    "c": c.read,
}
SCRIPTS = (".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts")


def read_interface(file: ParsedFile) -> Interface:
    return _READERS[file.language](file)


def module_paths(importer: str, module: str) -> list[str]:
    """The files that an import may mean, likeliest first."""
    folder = posixpath.dirname(importer)
    if importer.endswith((".py", ".pyi")):
        name = module.lstrip(".")
        above = [folder + "/.." * n for n in range(importer.count("/") + 1)]
        dots = len(module) - len(name)
        roots = above[dots - 1 : dots] if dots else [*above[::-1], "src"]
        stems = [posixpath.join(root, *name.split(".")) for root in roots]
        ends = ["/__init__.py", ".py"]
    elif importer.endswith(".java"):
        stems, ends = [posixpath.join(folder, module)], [".java"]
    elif importer.endswith(SCRIPTS) and module.startswith("."):
        stem = posixpath.join(folder, module)
        stems = [stem, posixpath.splitext(stem)[0], f"{stem}/index"]
        ends = ["", *SCRIPTS]
    else:
        return []
    return [posixpath.normpath(f"./{stem}{end}") for stem in stems for end in ends]
