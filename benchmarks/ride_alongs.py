"""Reads merged commits with the rules about what rides along, and runs no tests.

    python -m benchmarks.ride_alongs REPOSITORY... [--count N] [--skip N]

Prints each finding, to be labelled, and then on how many commits each kind was raised. A commit
is a first-parent one that no bot wrote, and that changes more than documentation. With no run to
say which tests are the proof, `weak_test` counts where all the new and edited tests are weak.
"""

import argparse
import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.rig import row
from orchestrator.gate.exercise.unrelated import check_parameters
from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind, arrange
from orchestrator.gate.reading.contents import Allowance
from orchestrator.gate.reading.patch import Patch, load_files
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.rules.ride_along.all_rules import check_ride_alongs
from orchestrator.gate.rules.ride_along.edits import code_edits
from orchestrator.gate.rules.ride_along.public_api import check_api
from orchestrator.gate.rules.ride_along.weak_tests import check_new_tests, rate_tests
from worktrees.errors import GitError
from worktrees.git.objects import Objects
from worktrees.project import Project

KINDS = (
    Kind.WEAK_TEST,
    Kind.ERROR_SWALLOWED,
    Kind.CHECKS_WEAKENED,
    Kind.LITTER,
    Kind.UNSAFE_CODE,
    Kind.UNTESTED_CODE,
    Kind.API_CHANGED,
)


async def patches(mirror: Objects, count: int, skip: int) -> AsyncIterator[Patch]:
    log = await mirror.git("log", "--first-parent", "--min-parents=1", "--format=%H %P|%an %s")
    for entry in log.splitlines()[skip:]:
        ids, _, about = entry.partition("|")
        if count and not any(bot in about for bot in ("[bot]", "dependabot", "pre-commit-ci")):
            commit, parent = ids.split()[:2]
            try:
                files = await load_files(mirror, Project(), parent, commit, Allowance())
            except GitError as error:  # A partial clone lacks some files.
                print("unread", commit[:8], error, flush=True)
                continue
            if not (patch := Patch(parent, commit, files)).docs_only:
                count -= 1
                yield patch


async def read(mirror: Objects, patch: Patch) -> tuple[Finding, ...]:
    findings = [*check_ride_alongs(patch), *await check_api(mirror, patch)]
    findings += check_parameters(patch.having(FileRole.SOURCE))
    tests = rate_tests(code_edits(patch))
    if not any(file.code_changed for file in patch.having(FileRole.SOURCE)):
        findings += check_new_tests(code_edits(patch))
    if all(test.weakness for test in tests):
        findings += (test.finding() for test in tests)
    return arrange(findings)


async def measure(repositories: list[Path], count: int, skip: int) -> None:
    commits, seconds, raised = 0, 0.0, Counter[str]()
    for repository in repositories:
        mirror = Objects(repository.resolve() / ".git")
        async for patch in patches(mirror, count, skip):
            start = time.process_time()
            findings = await read(mirror, patch)
            commits, seconds = commits + 1, seconds + time.process_time() - start
            raised.update({finding.kind for finding in findings})
            for each in findings:
                place = f"{repository.name} {patch.candidate[:8]} {each.file}:{each.line}"
                print(each.kind, place, each.message, repr(each.evidence[:200]), flush=True)
    row("Commits", f"{commits}, at {seconds / max(commits, 1):.2f} CPU seconds each")
    for kind in KINDS:
        row(kind, f"{raised[kind]} commits ({raised[kind] / max(commits, 1):.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=30, help="commits from each repository")
    parser.add_argument("--skip", type=int, default=0, help="newest commits to leave out")
    options = parser.parse_args()
    asyncio.run(measure(options.repositories, options.count, options.skip))


if __name__ == "__main__":
    main()
