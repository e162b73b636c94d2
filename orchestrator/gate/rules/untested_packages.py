"""A policy may accept new packages, but cannot stand in for a run of the tests on them."""

import re
from collections.abc import Iterable

from orchestrator.gate.findings import Finding, Weight
from orchestrator.gate.kinds import Kind
from worktrees.project import Project

_APART = re.compile(r"docs?|documentation|website|examples?|samples?|benchmarks?")
_FOR_DOCS = re.compile(r"(.*/)?(docs?-requirements|requirements[-_/]docs?)\.(txt|in)")


def is_waived(finding: Finding) -> bool:
    """Whether it is a change of packages that the policy lets pass without a person."""
    light = finding.weight in (Weight.QUESTION, Weight.NOTE)
    return light and finding.kind is Kind.DEPENDENCIES_CHANGED


def may_serve_tests(path: str | None, project: Project) -> bool:
    """True of every manifest but those of docs and examples that no command names."""
    folder, slash, _ = (path or "").partition("/")
    if slash and _APART.fullmatch(folder):
        name = folder
    elif path and _FOR_DOCS.fullmatch(path):
        name = path
    else:
        return True
    commands = " ".join([project.setup, project.build, *project.check, *project.services])
    return bool(re.search(rf"\b{re.escape(name)}\b", commands))


def check_untested_packages(findings: Iterable[Finding], project: Project) -> list[Finding]:
    """For a change that is about to land, and whose tests ran on the base's packages."""
    waived = [f.file for f in findings if is_waived(f) and may_serve_tests(f.file, project)]
    what = "The tests ran on the base's packages, and the change installs others."
    return [Kind.NOT_INSTALLED.found(what, waived[0])] if waived else []
