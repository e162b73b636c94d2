"""`PackageScripts` reads a package.json's scripts, to tell the tests from the linters around them.

A step is left out only if it is known to make nothing that a test could load.
"""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from worktrees.checks.project_files import ROOT, ProjectFiles

_LINTERS = {
    *("eslint", "xo", "standard", "semistandard", "ts-standard", "oxlint", "jshint", "tslint"),
    *("prettier", "biome", "dprint", "stylelint", "remark", "markdownlint", "markdownlint-cli2"),
    *("tsd", "type-coverage", "attw", "publint", "knip", "cspell", "eclint"),
}
_CALL = re.compile(
    r"(?:(?:p?npm|bun) run(?:-script)?|npm(?= test)|pnpm|yarn(?: run)?) (?:-s |--silent )?"
    r"(?P<name>[\w:.-]+)(?P<flags>(?: (?:-s|--silent|--if-present|--workspaces|-ws))*)"
)
_SEVERAL = re.compile(r"(?:run-[sp]|npm-run-all)((?: (?:-[sp]|['\"]?\w[\w:.*-]*['\"]?))+)")
_TYPES_ONLY = re.compile(r'"(?:noEmit|emitDeclarationOnly)"\s*:\s*(true|false)')


def table(survey: ProjectFiles, folder: PurePosixPath, key: str) -> dict[str, str]:
    try:
        found = json.loads(survey.text(folder / "package.json"))[key]
        return {name: str(value) for name, value in found.items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


@dataclass(frozen=True)
class PackageScripts:
    survey: ProjectFiles
    folder: PurePosixPath
    entered: tuple[str, ...] = ()  # A script may call itself.

    def without_linters(self, step: str) -> list[str]:
        """What is left of a step. One that holds no linter stays as it is written."""
        if self._only_lints(step):
            return []
        inner = self._inner(step)
        if any(scripts.folder != self.folder for scripts, _ in inner):
            return [step]  # A list of today's workspaces would miss tomorrow's.
        kept = [each for scripts, text in inner for each in scripts.without_linters(text)]
        return [step] if kept == [text for _, text in inner] else kept

    def commands(self, step: str) -> Iterator[str]:
        """The steps that a step comes to, also from behind a wrapper such as `c8`."""
        called = _CALL.search(step)
        inner = self._inner(step) or (self._inner(step[called.start() :]) if called else [])
        if not inner or any(scripts.folder != self.folder for scripts, _ in inner):
            yield step
            return
        for scripts, text in inner:
            yield from scripts.commands(text)

    def _only_lints(self, step: str) -> bool:
        if inner := self._inner(step):
            return all(scripts._only_lints(text) for scripts, text in inner)
        if re.search(r"[;|&`(]", step):
            return False
        program, *words = shlex.split(step.removeprefix("npx ")) or [""]
        if program == "rimraf":
            return all(word.endswith(".d.ts") for word in words)
        if program == "tsc":
            plain = {"-b", "--build", "--clean"}.issuperset(words)
            return self._emits_no_code() if plain else words[-1] == "--noEmit"
        return program in _LINTERS

    def _emits_no_code(self) -> bool:
        text = self.survey.text(self.folder / "tsconfig.json")
        parent = "../" * len(self.folder.parts) + "tsconfig.json"
        if not _TYPES_ONLY.search(text) and f'"{parent}"' in text:
            text = self.survey.text(ROOT / "tsconfig.json")
        text = re.sub(r"^\s*/[/*].*", "", text, flags=re.MULTILINE)
        return "true" in _TYPES_ONLY.findall(text) and '"references"' not in text

    def _inner(self, step: str) -> list[tuple["PackageScripts", str]]:
        """The steps of the scripts that this one calls. None if it does anything else."""
        calls, inner = self._calls(step), []
        for folder, name in calls:
            if (key := f"{folder} {name}") in self.entered:
                return []
            scripts = replace(self, folder=folder, entered=(*self.entered, key))
            known = table(self.survey, folder, "scripts")
            parts = [known[each] for each in (f"pre{name}", name, f"post{name}") if each in known]
            if name not in known or not (steps := _split(" && ".join(parts))):
                return []
            inner += [(scripts, text) for text in steps]
        return inner

    def _calls(self, step: str) -> list[tuple[PurePosixPath, str]]:
        if several := _SEVERAL.fullmatch(step):
            globs = [word.strip("'\"") for word in several[1].split() if word[0] != "-"]
            known = table(self.survey, self.folder, "scripts")
            return [
                (self.folder, name)
                for glob in globs
                for name in known
                if fnmatchcase(name, glob) and name.count(":") == glob.count(":")
            ]
        if not (call := _CALL.fullmatch(step)):
            return []
        if not re.search("-w", call["flags"]):
            return [(self.folder, call["name"])]
        return [
            (folder, call["name"])
            for folder in self.survey.folders_with("package.json")
            if self.folder in folder.parents
            and call["name"] in table(self.survey, folder, "scripts")
        ]


def _split(script: str) -> list[str]:
    """None where the steps would not mean the same, taken apart or outside their script."""
    steps = [step.strip() for step in script.split("&&")]
    if re.search(r"\|\||[;(\n]|\b(cd|export) |npm_", script):
        return []
    with suppress(ValueError):  # A quotation may hold `&&`.
        return steps if all(map(shlex.split, steps)) else []
    return []
