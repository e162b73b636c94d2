"""`ProjectFiles` holds the files of a commit from which its test command is detected."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from worktrees.checks.layout import is_test_file
from worktrees.git.mirror import Mirror
from worktrees.project import Project

ROOT = PurePosixPath(".")
_NOT_THE_PROJECT = {
    *("node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__"),
    *("example", "examples", "doc", "docs", "benchmarks", "fuzz", "templates"),
}
_TEXTS = {
    *("package.json", "Makefile", "makefile", "GNUmakefile"),
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", ".python-version"),
    *("CMakeLists.txt", "Rakefile", "tsconfig.json"),
}
_JVM_TESTS = re.compile(r"/src/test/(?:java|kotlin|groovy|scala)/")
_SAMPLED_TESTS = 20


@dataclass(frozen=True)
class Guess:
    folder: PurePosixPath
    check: str
    has_tests: bool
    build: str = ""
    declared: bool = True  # by a manifest, not just by a stray script
    tests: tuple[str, ...] = ()  # test files that have none of the usual names

    def from_root(self, command: str) -> str:
        return command if self.folder == ROOT else f"{_enter(self.folder)} && {command}"


@dataclass(frozen=True)
class ProjectFiles:
    files: frozenset[PurePosixPath]
    tests: tuple[PurePosixPath, ...]
    texts: dict[str, bytes]  # manifests, and a sample of each language's tests
    checkout: Path | None
    setup: str

    @classmethod
    async def of(cls, mirror: Mirror, commit: str, project: Project) -> Self:
        paths = map(PurePosixPath, await mirror.files(commit))
        files = list(filter(_is_the_projects, paths))
        tests = tuple(path for path in files if is_test_file(str(path), project))
        wanted = [path for path in files if path.name in _TEXTS]
        for suffix in {path.suffix for path in tests}:
            wanted += [path for path in tests if path.suffix == suffix][:_SAMPLED_TESTS]
        texts = await mirror.read_many(commit, [str(path) for path in wanted])
        return cls(frozenset(files), tests, texts, mirror.checkout, project.setup)

    def text(self, path: PurePosixPath) -> str:
        return self.texts.get(str(path), b"").decode("utf-8-sig", errors="replace")

    def has(self, folder: PurePosixPath, *names: str) -> bool:
        return any(folder / name in self.files for name in names)

    def folders_with(self, *names: str) -> list[PurePosixPath]:
        """The folders that hold one of these manifests. One among tests is only test data."""
        folders = {path.parent for path in self.files if path.name in names}
        return sorted(folder for folder in folders if {"test", "tests"}.isdisjoint(folder.parts))

    def tests_in(self, folder: PurePosixPath, *suffixes: str) -> list[PurePosixPath]:
        return [path for path in self.tests if path.suffix in suffixes and folder in path.parents]


def _is_the_projects(path: PurePosixPath) -> bool:
    """Among JVM tests, a folder such as com/example is a package's name."""
    above = _JVM_TESTS.split(f"/{path.parent}/")[0]
    return _NOT_THE_PROJECT.isdisjoint(above.split("/"))


def outermost(folders: Iterable[PurePosixPath]) -> list[PurePosixPath]:
    known = set(folders)
    return sorted(folder for folder in known if known.isdisjoint(folder.parents))


def step_in(folder: PurePosixPath, command: str) -> str:
    """One step of a chain, which leaves the next step at the root."""
    return command if folder == ROOT else f"({_enter(folder)} && {command})"


def _enter(folder: PurePosixPath) -> str:
    return f"cd {shlex.quote(f'./{folder}')}"
