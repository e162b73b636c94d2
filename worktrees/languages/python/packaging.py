"""This module reads what a `setup.py` asks to have installed, without running it."""

from worktrees.languages.nodes import field, text, walk
from worktrees.languages.parsed import ParsedFile

_REQUIREMENTS = ("install_requires", "setup_requires", "tests_require", "extras_require")


def requirements(file: ParsedFile) -> set[str]:
    assigned = {text(field(node, "left")): field(node, "right") for node in file.find("assignment")}
    return {
        f"{name}: {value!r}"
        for node in file.find("keyword_argument")
        if (name := text(field(node, "name"))) in _REQUIREMENTS
        for part in walk(field(node, "value"))
        for leaf in (walk(assigned.get(text(part))) if part.type == "identifier" else [part])
        if (value := file.value(leaf)) is not None
    }
