"""This rule finds changes after which a linter, a type checker or coverage lets more pass."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.rules.ride_along.checker_settings import CheckerSettings, read_settings
from orchestrator.gate.rules.ride_along.edits import AUXILIARY, FOREIGN, CodeEdit, brought
from orchestrator.gate.rules.ride_along.loosening import loosened, tightens
from worktrees.languages.constructs.suppressions import find_suppressions

_HOLDS_COMMANDS = re.compile(
    r"(?i)(gnu)?makefile|justfile|package\.json|(tox|\.?pytest)\.ini|pyproject\.toml|setup\.cfg"
    r"|CMakeLists\.txt|pom\.xml|build\.gradle(\.kts)?|\.pre-commit-config\.yaml|.*\.(mk|sh)"
)
_EXAMPLE = re.compile(r"(^|/)(_?examples?|samples?|demos?)/")
_SHARED_SETS = ("eslint", "extends")
_CHECKER = r"\b(ruff|flake8|mypy|pyright|\w*lint|tsc|clippy|vet|staticcheck|rubocop|biome)\b"
_NEVER_FAILS = re.compile(
    rf"{_CHECKER}.*(\|\| *(true|:|exit 0|echo)|--exit-zero|--issues-exit-code[= ]0|--noCheck"
    rf"|--ignore-missing-imports|-A ?warnings)|^\t-.*{_CHECKER}|--no-cov\b|ignoreFailures ?= ?true"
    r"|<failOn(Violation|Error|Warning)>false"
)
_DEMANDS = re.compile(
    r"-Werror\b|-D ?warnings|--strict(?![\w-])|--max-warnings[= ]0|--check-coverage"
)
_FLOOR = re.compile(r"--(?:cov-)?(?:fail-under|lines|branches)[= ](\d+)")


def check_checks(patch: Patch, edits: Sequence[CodeEdit]) -> Iterator[Finding]:
    files = [
        file
        for file in patch.files
        if not (file.opaque or file.role is FileRole.SUPPORT or FOREIGN.search(file.path))
    ]
    yield from _settings([file for file in files if not _EXAMPLE.search(file.path)])
    yield from _commands(
        [f for f in files if _HOLDS_COMMANDS.fullmatch(PurePosixPath(f.path).name)]
    )
    yield from _suppressions([edit for edit in edits if not AUXILIARY.search(edit.file.path)])


def _settings(files: Sequence[File]) -> Iterator[Finding]:
    """A folder's files are read together, so a setting may move from one to another."""
    folders: dict[PurePosixPath, list[tuple[File, CheckerSettings, CheckerSettings]]] = {}
    for file in files:
        before, after = read_settings(file.old_path, file.old), read_settings(file.path, file.new)
        if before is not None and after is not None:
            folders.setdefault(PurePosixPath(file.path).parent, []).append((file, before, after))
    for read in folders.values():
        old = {keys: values for _, before, _ in read for keys, values in before.items()}
        new = {keys: values for _, _, after in read for keys, values in after.items()}
        had, has = ({keys[0] for keys in side} for side in (old, new))
        # A tool that comes with demands of its own is no loss, nor is one that it replaces.
        adopted = {t for t in has - had if tightens({k: v for k, v in new.items() if k[0] == t})}
        excused = adopted | (had - has if has - had else set())
        # ESLint's flat configuration imports the shared sets that the older one names.
        written = "\n".join(file.new for file, _, _ in read if file.is_new)
        if imported := [each for each in old.get(_SHARED_SETS, []) if each in written]:
            new[_SHARED_SETS] = [*new.get(_SHARED_SETS, []), *imported]
        for keys, how in loosened(old, new):
            if keys[0] not in excused:
                file = next(
                    f for f, before, after in read if keys in (after if keys in new else before)
                )
                what = f"The {keys[0]} setting `{'.'.join(keys[1:])}` {how}."
                yield Kind.CHECKS_WEAKENED.found(what, file.path, _line_of(file, keys[-1]))


def _line_of(file: File, key: str) -> int | None:
    named = (n for n, line in file.added.items() if key in line.lower().replace("_", "-"))
    return next(named, min(file.added, default=None))


def _commands(files: Sequence[File]) -> Iterator[Finding]:
    now = "\n".join(file.new for file in files)
    for file in (each for each in files if each.old and each.new):
        if len(_lax_lines(file.old)) < len(lax := _lax_lines(file.new)):
            for number in sorted(lax & file.added.keys()):
                what = "This command now passes over what its checker finds."
                yield Kind.CHECKS_WEAKENED.found(what, file.path, number, file.added[number])
        first = min(file.added, default=None)
        for flag in sorted(set(_DEMANDS.findall(file.old)) - set(_DEMANDS.findall(now))):
            yield Kind.CHECKS_WEAKENED.found(f"A command loses `{flag}`.", file.path, first)
        was, floor = (max(map(int, _FLOOR.findall(t)), default=0) for t in (file.old, now))
        if floor < was and not re.search(r"fail_under", now):
            what = f"The coverage that a command demands goes from {was} to {floor}."
            yield Kind.CHECKS_WEAKENED.found(what, file.path, first)


def _lax_lines(text: str) -> set[int]:
    return {n for n, line in enumerate(text.split("\n"), 1) if _NEVER_FAILS.search(line[:1000])}


def _suppressions(edits: Sequence[CodeEdit]) -> Iterator[Finding]:
    """One for a line counts only in source, and where the file did not have the habit."""
    for edit, each in brought(edits, find_suppressions, lambda s: s.node, lambda s: s.mark):
        if re.search(r"(?i)generated|do not edit", edit.file.new[:500]):
            continue
        if each.is_wide and edit.file.role is not FileRole.SUPPORT:
            what = "This switches a checker off for a whole file or declaration."
            yield edit.found(Kind.CHECKS_WEAKENED, what, each.node)
        elif edit.is_product(each.node) and not any(find_suppressions(edit.old)):
            what = "This silences every rule of a checker here, and names none."
            yield edit.found(Kind.CHECKS_WEAKENED, what, each.node)
