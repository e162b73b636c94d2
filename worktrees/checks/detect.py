"""This module detects how a repository is tested, where its settings do not say."""

import asyncio
import re
import shutil
from collections.abc import Iterable, Iterator

from worktrees.checks import detect_javascript, detect_others, detect_python
from worktrees.checks.project_files import ROOT, Guess, ProjectFiles, outermost, step_in
from worktrees.errors import ProjectError
from worktrees.git.mirror import Mirror
from worktrees.project import Project


async def detect(mirror: Mirror, commit: str, project: Project) -> Project:
    """Fill in `check`, and `build` where the tests plainly need one."""
    if not project.check:
        project = await _guess(mirror, commit, project)
    if project.build or project.check == ("none",):
        return project
    script = (await mirror.read(commit, "setup.py") or b"").decode(errors="replace")
    return project.model_copy(update={"build": detect_python.build(script, project.check)})


async def _guess(mirror: Mirror, commit: str, project: Project) -> Project:
    guesses = await asyncio.to_thread(_choose, await ProjectFiles.of(mirror, commit, project))
    if not guesses:
        raise ProjectError(
            "Found no way to test this repository.",
            "Name the test command with --check (or `check` in mergewright.toml), "
            "or pass --check none to go on without tests.",
        )
    return _following(guesses, project)


def _following(guesses: list[Guess], project: Project) -> Project:
    builds = [f"({guess.from_root(guess.build)})" for guess in guesses if guess.build]
    check = tuple(guess.from_root(guess.check) for guess in guesses)
    tests = (*project.tests, *(path for guess in guesses for path in guess.tests))
    return project.model_copy(
        update={"check": check, "build": project.build or " && ".join(builds), "tests": tests}
    )


async def alternatives(mirror: Mirror, commit: str, project: Project) -> list[Project]:
    """Other ways to test than the detected one, for `init` to try."""
    survey = await ProjectFiles.of(mirror, commit, project)
    chosen = await asyncio.to_thread(_choose, survey)
    ways = [
        [detect_javascript.built(survey, guess) for guess in chosen],
        _make(survey),
        [*map(detect_others.without_rake, chosen)],
    ]
    return [_following(way, project) for way in ways if way and way != chosen]


async def bare_runners(mirror: Mirror, commit: str, project: Project) -> list[Project]:
    """The project with each single runner of the root's test script, in place of that script."""
    survey = await ProjectFiles.of(mirror, commit, project)
    return [
        _with_check(project, (runner if _is_root_script(c) else c for c in project.check))
        for runner in detect_javascript.bare_runners(survey)
    ]


async def without_linters(mirror: Mirror, commit: str, project: Project) -> Project:
    """The gate runs the check many times, and a formatter in it would rewrite what is tested."""
    survey = await ProjectFiles.of(mirror, commit, project)
    return _with_check(
        project, (detect_javascript.without_linters(survey, each) for each in project.check)
    )


def _with_check(project: Project, check: Iterable[str]) -> Project:
    return project.model_copy(update={"check": tuple(check)})


def _is_root_script(check: str) -> bool:
    found = detect_javascript.TEST_SCRIPT.fullmatch(check)
    return bool(found and not found["folder"])


async def suggest_setup(mirror: Mirror, commit: str) -> str:
    """A command that installs the dependencies, or "" if the repository names none."""
    survey = await ProjectFiles.of(mirror, commit, Project.model_validate({}))
    steps = (
        detect_python.setup(survey),
        detect_javascript.setup(survey),
        *(step_in(folder, "go mod download") for folder in survey.folders_with("go.sum")),
        *(step_in(guess.folder, "cargo fetch") for guess in _rust(survey)),
        *detect_others.setups(survey),
    )
    return " && ".join(filter(None, steps))


def _choose(survey: ProjectFiles) -> list[Guess]:
    """Runners that have tests, or else make, or else the runner that a first test would use."""
    guesses = [
        *_go(survey),
        *_rust(survey),
        *detect_python.guesses(survey),
        *detect_javascript.guesses(survey),
    ]
    tested = [guess.folder for guess in guesses if guess.has_tests]
    for program, guess in detect_others.guesses(survey):
        # Beside another suite, CMake usually builds an extension for it.
        extension = program == "ctest" and any(map(guess.folder.is_relative_to, tested))
        if not tested or (shutil.which(program) and not extension):
            guesses.append(guess)
    return (
        [guess for guess in guesses if guess.has_tests]
        or _make(survey)
        or [guess for guess in guesses if guess.declared]
        or guesses
    )


def _go(survey: ProjectFiles) -> Iterator[Guess]:
    for folder in survey.folders_with("go.mod"):  # `./...` stops at a nested module
        yield Guess(folder, "go test ./...", bool(survey.tests_in(folder, ".go")))


def _rust(survey: ProjectFiles) -> Iterator[Guess]:
    for folder in outermost(survey.folders_with("Cargo.toml")):
        nextest = survey.has(folder, ".config/nextest.toml") and shutil.which("cargo-nextest")
        check = "cargo nextest run --workspace" if nextest else "cargo test --workspace"
        yield Guess(folder, check, True)  # any source file may hold tests


def _make(survey: ProjectFiles) -> list[Guess]:
    text = "\n".join(survey.text(ROOT / name) for name in ("GNUmakefile", "makefile", "Makefile"))
    rules = re.findall(r"^([\w .-]+):(?!:?=)", text, re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    names = [name for name in ("test", "tests", "check") if name in targets]
    return [Guess(ROOT, f"make {name}", True) for name in names[:1]]
