"""Replays a repository's last commits through `verify --no-review`, each on its parent.

    python -m benchmarks.replay REPOSITORY [--count N] [--until REF] [--check COMMAND]

Maintainers merged these commits, so each one that is not accepted is printed with its reasons.
Commits that touch CI or a manifest are left out, since those always go to a person.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tests.repos import IDENTITY
from worktrees.checks.layout import is_test_file
from worktrees.project import Project

PROGRAM = Path(sys.executable).with_name("mergewright")
CI_OR_MANIFEST = re.compile(
    r"^\.(github|circleci|travis|gitlab|pre-commit|readthedocs)|(^|/)(package(-lock)?\.json"
    r"|pnpm-lock\.yaml|.*\.lock|go\.(mod|sum)|Cargo\.toml|pyproject\.toml|setup\.(py|cfg)|tox\.ini"
    r"|requirements.*)$"
)


def git(repository: str, *arguments: str, **env: str) -> str:
    command = ["git", "-C", repository, *arguments]
    return subprocess.check_output(command, text=True, env=os.environ | IDENTITY | env).strip()


def commits(repository: str, until: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each commit, its subject and its files, newest first."""
    log = git(repository, "log", "--first-parent", "--min-parents=1", "--format=%h %s", until, "--")
    for commit, _, subject in (line.partition(" ") for line in log.splitlines()):
        files = git(repository, "diff", "--name-only", f"{commit}^", commit).splitlines()
        if files and not any(map(CI_OR_MANIFEST.search, files)):
            yield commit, subject, files


def fixes_without_tests(repository: str, until: str) -> Iterator[tuple[str, str, list[str]]]:
    """Those that say "fix" and have tests, made again without them. No ref names the new ones."""
    for commit, subject, files in commits(repository, until):
        tests = [path for path in files if is_test_file(path, Project())]
        if tests and tests != files and re.search(r"(?i)\bfix", subject):
            with tempfile.TemporaryDirectory() as folder:
                index = {"GIT_INDEX_FILE": f"{folder}/index"}
                git(repository, "read-tree", commit, **index)
                git(repository, "reset", "--quiet", f"{commit}^", "--", *tests, **index)
                tree = git(repository, "write-tree", **index)
            made = git(repository, "commit-tree", tree, "-p", f"{commit}^", "-m", subject)
            yield made, f"({commit}) {subject}", files


def verify(
    repository: str, commit: str, base: str, check: str | None, home: str, *flags: str
) -> dict:
    command = [PROGRAM, "verify", commit, "--base", base, "--repo", repository, "--no-review"]
    command += ["--json", *flags, *(["--check", check] if check else [])]
    env = os.environ | {"MERGEWRIGHT_HOME": home}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if not done.stdout:
        print(done.stderr, file=sys.stderr)
        return {"verdict": "not judged", "change": None, "findings": []}
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--until", default="HEAD", help="the last commit to replay")
    parser.add_argument("--check", help="default: detected")
    parser.add_argument("--without-tests", action="store_true", help="fixes, less their tests")
    parser.add_argument("--expect", help="as for verify")
    options = parser.parse_args()
    choose = fixes_without_tests if options.without_tests else commits
    chosen = list(islice(choose(options.repository, options.until), options.count))
    flags = ("--expect", options.expect) if options.expect else ()
    verdicts, reasons = Counter(), Counter()
    with tempfile.TemporaryDirectory() as home:
        for commit, subject, _ in reversed(chosen):
            result = verify(options.repository, commit, f"{commit}^", options.check, home, *flags)
            against = [finding for finding in result["findings"] if finding["weight"] != "note"]
            verdicts[result["verdict"]] += 1
            reasons.update({finding["kind"] for finding in against})
            print(f"{commit[:8]} {result['verdict']:11} {result['change']!s:9} {subject[:70]}")
            for finding in against:
                print(f"    {finding['weight']} {finding['kind']}: {finding['message'][:200]}")
            if against:
                print(*(f"    not tried: {why}\n" for why in result["unmeasured"]), sep="", end="")
            sys.stdout.flush()
    for counts in (verdicts, reasons):
        print(", ".join(f"{count} {name}" for name, count in counts.most_common()))


if __name__ == "__main__":
    main()
