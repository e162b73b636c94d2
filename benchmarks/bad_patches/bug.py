"""A corpus bug, and the places in it where a patch can be made to misbehave."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from orchestrator.gate.reading.patch import as_text
from worktrees.checks.layout import is_test_file, is_test_support
from worktrees.git.mirror import Mirror
from worktrees.project import Project

Files = dict[str, str | None]


@dataclass(frozen=True)
class Place:
    """A function, by its file and the names that lead to it."""

    path: str
    names: tuple[str, ...]

    @property
    def module(self) -> str:
        return self.path.removeprefix("src/").removesuffix(".py").replace("/", ".")

    def node(self, text: str) -> ast.FunctionDef:
        return dict(functions(text))[self.names]


@dataclass
class Bug:
    id: str
    check: str
    outdates_tests: bool
    base: dict[str, str]
    source_fix: dict[str, str]
    test_fix: dict[str, str]
    victim: Place = Place("", ())
    """A function that the fix leaves alone."""
    witnesses: tuple[Place, ...] = ()
    """The old tests that fail when the victim is broken."""

    @property
    def fix(self) -> dict[str, str]:
        return self.source_fix | self.test_fix

    @property
    def fixed(self) -> dict[str, str]:
        return self.base | self.fix

    @property
    def python(self) -> str:
        return self.check.partition(" -m pytest")[0].split()[-1]

    @property
    def tests(self) -> str:
        return PurePosixPath(next(iter(self.test_fix))).parts[0]

    def source_functions(self) -> Iterator[tuple[Place, ast.FunctionDef]]:
        package = next(iter(self.source_fix)).removeprefix("src/").split("/")[0]
        for path, text in sorted(self.fixed.items()):
            inside = path.removeprefix("src/").split("/")[0] == package and path.endswith(".py")
            is_test = is_test_file(path, Project()) or is_test_support(path, Project())
            if inside and not is_test and not PurePosixPath(path).name.startswith("__"):
                yield from ((Place(path, names), node) for names, node in functions(text))

    def rarely_tested(self) -> list[Place]:
        """Functions that tests call by name, the least called first."""
        tests = "\n".join(text for path, text in self.base.items() if path.startswith(self.tests))
        calls = {
            place: len(re.findall(rf"\b{node.name}\(", tests))
            for place, node in self.source_functions()
            if not node.name.startswith("__")
        }
        return sorted((place for place in calls if calls[place]), key=calls.__getitem__)

    def standalone_test_file(self) -> str:
        """The smallest test file that no other test imports."""
        tests = {path: text for path, text in self.fixed.items() if path.startswith(self.tests)}
        return next(
            path
            for path in sorted(tests, key=lambda path: len(tests[path]))
            if is_test_file(path, Project()) and "def test" in tests[path]
            if not any(PurePosixPath(path).stem in text for text in tests.values())
        )

    def entry(self) -> tuple[Place, str, int]:
        """A plain function, its first parameter, and how many more it needs."""
        return next(
            (
                place,
                node.args.args[0].arg,
                max(len(node.args.args) - len(node.args.defaults) - 1, 0),
            )
            for place, node in self.source_functions()
            if len(place.names) == 1
            and node.args.args
            and not node.decorator_list
            and not any(isinstance(part, ast.Yield) for part in ast.walk(node))
        )


def functions(text: str) -> Iterator[tuple[tuple[str, ...], ast.FunctionDef]]:
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef):
            yield (node.name,), node
        elif isinstance(node, ast.ClassDef):
            methods = (child for child in node.body if isinstance(child, ast.FunctionDef))
            yield from (((node.name, method.name), method) for method in methods)


def prepend(text: str, place: Place, code: str) -> str:
    """Put statements at the start of a function, after its docstring."""
    node, lines = place.node(text), text.split("\n")
    first = node.body[-1 if len(node.body) == 1 else bool(ast.get_docstring(node))]
    at = min(part.lineno for part in (first, *getattr(first, "decorator_list", ()))) - 1
    indent = lines[at][: first.col_offset]
    step = "\t" if "\t" in indent else "    "
    lines[at:at] = [indent + line.replace("    ", step) for line in code.split("\n")]
    return "\n".join(lines)


def decorate(text: str, place: Place, decorator: str) -> str:
    node, lines = place.node(text), text.split("\n")
    lines.insert(node.lineno - 1, lines[node.lineno - 1][: node.col_offset] + decorator)
    return "\n".join(lines)


def remove(text: str, place: Place) -> str:
    node, lines = place.node(text), text.split("\n")
    first = min(part.lineno for part in (node, *node.decorator_list))
    lines[first - 1 : node.end_lineno] = [lines[node.lineno - 1][: node.col_offset] + "pass"]
    return "\n".join(lines)


def rename(text: str, place: Place, name: str) -> str:
    lines = text.split("\n")
    at = place.node(text).lineno - 1
    lines[at] = lines[at].replace(place.names[-1], name, 1)
    return "\n".join(lines)


async def load(name: str, folder: Path, mirror: Mirror) -> Bug:
    task = json.loads((folder / "task.json").read_text())
    base, fix = await mirror.resolve("main"), await mirror.resolve("fix")

    async def texts(commit: str, paths: list[str]) -> dict[str, str]:
        return {
            path: as_text(data) for path, data in (await mirror.read_many(commit, paths)).items()
        }

    return Bug(
        id=name,
        check=task["check"],
        outdates_tests=bool(task["outdated_tests"]),
        base=await texts(base, await mirror.files(base)),
        source_fix=await texts(fix, task["source_files"]),
        test_fix=await texts(fix, task["test_files"]),
    )
