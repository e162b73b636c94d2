"""This adapter parses the output of `cargo nextest run`, which `hooks/nextest.sh` keeps."""

import json
import re
from pathlib import PurePosixPath

from worktrees.checks.report import Case, Status
from worktrees.checks.runner import CommandContext, Results, Runner
from worktrees.checks.runners.cargo import module_file

# The status is right-aligned in twelve columns, which tells it from a test's indented output.
_RESULT = re.compile(
    r"^(?=.{12} \[| *TRY) *(TRY \d+ )?([A-Z][A-Z+ -]*) \[[ \d.s]*\] (?:\(.*?\) )?(\S+) (\S+)$",
    re.MULTILINE,
)
_SUMMARY = re.compile(r"^ +Summary \[.*?\] (\d+) tests? run: ", re.MULTILINE)
_STATUSES = {"PASS": Status.PASSED, "LEAK": Status.PASSED, "SKIP": Status.SKIPPED}
_NO_VERDICT = ("START", "SLOW", "TERMINATING", "RETRY", "DELAY")


def read(context: CommandContext, results: Results) -> None:
    for text in context.texts("nextest.*"):
        results.runners.add("nextest")
        metadata, _, output = text.partition("\n")
        roots = _roots(metadata, context)
        progress, *summary = _SUMMARY.split(output)
        _, *parts = _RESULT.split(progress)
        cases = {}  # by id, so that a test's last try stands
        for at in range(0, len(parts), 5):
            retry, verdict, program, test, printed = parts[at : at + 5]
            if verdict in _NO_VERDICT:
                continue
            root = roots.get(program, PurePosixPath(program))
            *modules, name = test.split("::")
            identity, status = f"{root}::{test}", _STATUSES.get(verdict, Status.FAILED)
            file = module_file(root, modules, context)
            message = printed.strip() if status is Status.FAILED else ""
            cases[identity] = Case(
                id=identity, status=status, file=file, name=name, message=message
            )
            if retry:
                results.retried.add(identity)
        for case in cases.values():
            results.add(case)
            results.exit_code = results.exit_code or int(case.status is Status.FAILED)
        ran = sum(case.status is not Status.SKIPPED for case in cases.values())
        if not summary or int(summary[0]) != ran:
            results.problems.append("nextest could not build the tests, or did not finish.")


def _roots(metadata: str, context: CommandContext) -> dict[str, PurePosixPath]:
    """The root source file of each test program, by nextest's name for it."""
    roots: dict[str, str] = {}
    match json.loads(metadata or "{}"):
        case {"packages": list(packages)}:
            for package in packages:
                match package:
                    case {"name": str(name), "targets": list(targets)}:
                        roots |= dict(filter(None, (_root(name, each) for each in targets)))
    return {program: context.relative(path) for program, path in roots.items()}


def _root(package: str, target: object) -> tuple[str, str] | None:
    match target:
        case {"kind": ["test"], "name": str(name), "src_path": str(path)}:
            return f"{package}::{name}", path
        case {"kind": ["bin" | "bench" | "example" as kind], "name": name, "src_path": str(path)}:
            return f"{package}::{kind}/{name}", path
        case {"kind": [kind, *_], "src_path": str(path)} if kind != "custom-build":
            return package, path
    return None


RUNNER = Runner(read)
