"""This module reads a project's CI workflows for the commands that install, build and test it."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

import yaml

from worktrees.git.mirror import Mirror
from worktrees.project import Project

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml")
_LARGEST = 200_000
_MOST_LINES = 200
_LAUNCHER = r"(?:\w+=\S+ )*(?:(?:uv|poetry|pipenv) run (?:--\S+ )*|bundle exec |npx |python3? -m )*"
_SCRIPT = r"(?:p?npm|yarn|bun|composer)(?: run)?"
_TESTS = re.compile(
    r"(?!test |.* --(?:version|help)$)"  # `test -f x` is the shell's own.
    r"(?!.* test:(?:e2e|browsers?)\b)"  # These need a browser or a network, and a check has none.
    rf"{_LAUNCHER}(?:pytest|unittest|coverage run|vitest|jest|mocha|ava|ctest|prove|rspec"
    rf"|(?:\S*/)?phpunit|{_SCRIPT} test(?::\w+)?|(?:go|cargo) test|cargo nextest run|node --test"
    r"|(?:make|rake|(?:\./)?(?:mvnw?|gradlew?))(?: \S+)* (?:tests?|check|spec)"
    r"|(?:(?:ba)?sh |python3? )?\S*(?:runtests|run[-_]tests|\btest)(?:\.sh|\.py)?)(?: .*)?"
)
_BUILDS = re.compile(
    rf"(?:{_SCRIPT} build|cmake|\./configure|\./autogen\.sh|autoreconf)(?: .*)?|make"
)
_PIP = re.compile(r"(?:python3? -m )?pip3? install .*")
_INSTALLS = re.compile(
    rf"{_PIP.pattern}|yarn|(?:npm ci|(?:p?npm|yarn|bun|poetry|bundle|composer) install|uv sync"
    r"|go mod download|cargo fetch)(?: (?!-g|--global)\S+)*"
)


async def ci_projects(mirror: Mirror, commit: str) -> list[Project]:
    """One for each job that plainly runs tests. Lines that need the CI's variables are left out."""
    paths = sorted(filter(_WORKFLOW.fullmatch, await mirror.files(commit)))
    found: list[Project] = []
    for text in (await mirror.read_many(commit, paths, limit=_LARGEST)).values():
        try:
            workflow = _table(yaml.safe_load(text))
        except (yaml.YAMLError, ValueError, RecursionError):
            continue
        for job in map(_table, _table(workflow.get("jobs", workflow)).values()):
            project = _project(list(_lines(job, workflow))[:_MOST_LINES])
            if project and project.check not in [each.check for each in found]:
                found.append(project)
    return found


def _project(lines: list[tuple[str, str]]) -> Project | None:
    def matching(pattern: re.Pattern[str]) -> list[str]:
        return list(dict.fromkeys(cd + line for cd, line in lines if pattern.fullmatch(line)))

    def chained(commands: list[str]) -> str:
        return " && ".join(f"({each})" if each.startswith("cd ") else each for each in commands)

    if not (check := matching(_TESTS)):
        return None
    environment = ["python3 -m venv .venv"] if matching(_PIP) else []
    setup = chained(environment + matching(_INSTALLS))
    build = chained([each for each in matching(_BUILDS) if each not in check])
    return Project.model_validate({"setup": setup, "build": build, "check": check})


def _lines(job: dict[Any, Any], workflow: dict[Any, Any]) -> Iterator[tuple[str, str]]:
    """Each command, after the `cd` that takes it to its folder."""
    defaults = _table(_table(job.get("defaults") or workflow.get("defaults")).get("run"))
    steps = [*map(_table, _list(job.get("steps")))]
    steps += ({"run": line} for key in ("before_script", "script") for line in _list(job.get(key)))
    for step in steps:
        script, folder = step.get("run"), (defaults | step).get("working-directory", ".")
        if not isinstance(script, str) or not isinstance(folder, str) or "$" in folder:
            continue
        for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
            line = " ".join(line.split())
            if line.startswith("cd "):
                folder = f"{folder}/{line[3:]}"
            elif "$" not in line + folder and len(line) < 500:
                yield ("" if folder == "." else f"cd {shlex.quote(folder)} && "), line


def _table(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
