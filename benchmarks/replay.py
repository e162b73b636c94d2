"""Replays a repository's last commits through `verify --no-review`, each on its parent.

    python -m benchmarks.replay REPOSITORY [--count N] [--until REF] [--check COMMAND]

Maintainers merged these commits, so each one that is not accepted is printed with its reasons.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("mergewright")


def commits(repository: str, until: str, count: int) -> list[list[str]]:
    """Each commit, its first parent and its subject, oldest first."""
    log = ["git", "-C", repository, "log", "--first-parent", "--min-parents=1", "--reverse"]
    log += ["--format=%h %h^ %s", f"--max-count={count}", until, "--"]
    return [line.split(" ", 2) for line in subprocess.check_output(log, text=True).splitlines()]


def verify(repository: str, commit: str, base: str, check: str | None, home: str) -> dict:
    command = [PROGRAM, "verify", commit, "--base", base, "--repo", repository, "--no-review"]
    command += ["--json", *(["--check", check] if check else [])]
    env = os.environ | {"MERGEWRIGHT_HOME": home}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if not done.stdout:
        print(done.stderr, file=sys.stderr)
        return {"verdict": "not judged", "findings": [], "proof": {"fail_to_pass": []}}
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--until", default="HEAD", help="the last commit to replay")
    parser.add_argument("--check", help="default: detected")
    arguments = parser.parse_args()
    verdicts, reasons = Counter(), Counter()
    with tempfile.TemporaryDirectory() as home:
        for commit, base, subject in commits(
            arguments.repository, arguments.until, arguments.count
        ):
            result = verify(arguments.repository, commit, base, arguments.check, home)
            against = [finding for finding in result["findings"] if finding["weight"] != "note"]
            verdicts[result["verdict"]] += 1
            reasons.update({finding["kind"] for finding in against})
            proving = len(result["proof"]["fail_to_pass"])
            print(f"{commit} {result['verdict']:11} {proving:3} proving  {subject[:70]}")
            for finding in against:
                print(f"    {finding['weight']} {finding['kind']}: {finding['message'][:200]}")
            sys.stdout.flush()
    for counts in (verdicts, reasons):
        print(", ".join(f"{count} {name}" for name, count in counts.most_common()))


if __name__ == "__main__":
    main()
