"""This module detects the package manager and the test command of each JavaScript package."""

import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from worktrees.checks.package_scripts import PackageScripts, table
from worktrees.checks.project_files import ROOT, Guess, ProjectFiles, outermost, step_in

TEST_SCRIPT = re.compile(
    r"(?:cd (?P<folder>[\w./@-]+) && )?(?:(?:p?npm|yarn)(?: run)?|bun run) test"
)
_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_RUNNERS = ("vitest", "jest", "mocha", "ava")
_OUTPUT = re.compile(r"\b(dist|build|out|lib|esm|cjs)/")
_RELATIVE_IMPORT = re.compile(r"""(?:require\(|from )['"](\.[^'"]*)""")
_BUILD_WORKSPACES = {
    "npm": "npm run build --workspaces --if-present",
    "pnpm": "pnpm --recursive run build",
}
_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}


def guesses(survey: ProjectFiles) -> Iterator[Guess]:
    packages = survey.folders_with("package.json")
    scripted = outermost(folder for folder in packages if _test_script(survey, folder))
    for folder in scripted:
        manager = _manager(survey, folder)
        build = _build(survey, folder) if _needs_build(survey, folder) else ""
        # `bun test` is bun's own runner, whatever the script says.
        yield Guess(folder, "bun run test" if manager == "bun" else f"{manager} test", True, build)
    if scripted:
        return
    for folder in outermost(packages) or [ROOT]:
        if any(path.suffix in _SUFFIXES and folder in path.parents for path in survey.files):
            tools = table(survey, folder, "devDependencies")
            runner = next((name for name in _RUNNERS if name in tools), None)
            check = f"npx --no-install {runner}" if runner else "node --test"
            if not runner and survey.has(folder, "bun.lock", "bun.lockb", "bunfig.toml"):
                check = "bun test"
            has_tests = bool(packages and survey.tests_in(folder, *_SUFFIXES))
            yield Guess(folder, check, has_tests, declared=bool(packages))


def bare_runners(survey: ProjectFiles) -> Iterator[str]:
    """The steps of the root's test script that start a runner, each alone."""
    steps = list(PackageScripts(survey, ROOT).commands("npm test"))
    for step in steps if len(steps) > 1 else ():
        words = step.split()
        tests_workspaces = "--workspaces" in words and re.search(r" test\b", step)
        if tests_workspaces or {*_RUNNERS, "tape", "--test"}.intersection(words):
            yield step


def without_linters(survey: ProjectFiles, check: str) -> str:
    """If the check is a test script that also lints, formats or checks types, its other steps."""
    if not (found := TEST_SCRIPT.fullmatch(check)):
        return check
    folder = PurePosixPath(found["folder"] or ".")
    steps = PackageScripts(survey, folder).without_linters("npm test")
    if steps in ([], ["npm test"]):
        return check
    # Only the root's node_modules/.bin is on PATH.
    if folder != ROOT:
        return f"cd {found['folder']} && npx -c {shlex.quote(' && '.join(steps))}"
    return " && ".join(steps)


def built(survey: ProjectFiles, guess: Guess) -> Guess:
    """With its build, since one workspace may load another's output by the package's name."""
    if guess.build or not TEST_SCRIPT.fullmatch(guess.check):
        return guess
    return replace(guess, build=_build(survey, guess.folder))


def setup(survey: ProjectFiles) -> str:
    """The root's install, and that of each tested package which is no workspace of the root."""
    steps = {ROOT: _install(survey, ROOT)}
    if not _has_workspaces(survey):
        tested = (guess.folder for guess in guesses(survey) if guess.has_tests)
        steps |= {folder: _install(survey, folder) for folder in tested}
    return " && ".join(step_in(folder, step) for folder, step in steps.items() if step)


def _install(survey: ProjectFiles, folder: PurePosixPath) -> str:
    for lock, command in _INSTALLS.items():
        if survey.has(folder, lock) and shutil.which(command.split()[0]):
            return command
    needs = any(table(survey, folder, key) for key in ("dependencies", "devDependencies"))
    return "npm install" if needs or (folder == ROOT and _has_workspaces(survey)) else ""


def _has_workspaces(survey: ProjectFiles) -> bool:
    declared = '"workspaces"' in survey.text(ROOT / "package.json")
    return declared or survey.has(ROOT, "pnpm-workspace.yaml")


def _build(survey: ProjectFiles, folder: PurePosixPath) -> str:
    """The package's own build, or else that of its workspaces. None if the test script builds."""
    if re.search(r"\bbuild(?!/)", _testing(survey, folder)):
        return ""
    manager = _manager(survey, folder)
    builders = [
        each
        for each in survey.folders_with("package.json")
        if "build" in table(survey, each, "scripts")
    ]
    if folder in builders:
        return f"{manager} run build"
    if builders and folder == ROOT and _has_workspaces(survey):
        return _BUILD_WORKSPACES.get(manager, "")
    return ""


def _needs_build(survey: ProjectFiles, folder: PurePosixPath) -> bool:
    """Whether the tests use compiled output that git does not hold."""
    testing = _testing(survey, folder)
    tests = "\n".join(map(survey.text, survey.tests_in(folder, *_SUFFIXES)))
    main = "".join(re.findall(r'"main":\s*"(.*?)"', survey.text(folder / "package.json")))
    imports = (f"{path}/" if path.strip("./") else main for path in _RELATIVE_IMPORT.findall(tests))
    # An output folder is often in git for its package.json or .gitignore alone.
    sources = (path for path in survey.files if path.suffix in _SUFFIXES)
    held = {part for path in sources for part in path.parts[:-1]}
    return not held.issuperset(_OUTPUT.findall(" ".join([testing, *imports])))


def _testing(survey: ProjectFiles, folder: PurePosixPath) -> str:
    scripts = table(survey, folder, "scripts")
    return f"{scripts.get('pretest', '')} {scripts['test']}"


def _test_script(survey: ProjectFiles, folder: PurePosixPath) -> bool:
    script = table(survey, folder, "scripts").get("test", "")
    return bool(script.strip()) and "no test specified" not in script


def _manager(survey: ProjectFiles, folder: PurePosixPath) -> str:
    """npm stands in for a manager that is not installed: any of them can run a script."""
    for lock, command in _INSTALLS.items():
        manager = command.split()[0]
        if any(survey.has(top, lock) for top in (folder, ROOT)) and shutil.which(manager):
            return manager
    return "npm"
