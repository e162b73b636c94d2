"""Takes each corpus bug through `mergewright fix`, with a worker that applies the upstream patch.

This measures the pipeline: sandbox, record, gate, merge and delivery on real projects. It is not a
resolve rate, for no model solves anything here.

    python -m benchmarks.pipeline [TASK...]
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.corpus import corpus
from tests.scenarios.harness import PROGRAM, Play, bash, finish
from tests.servers.messages import MessagesServer


def measure(task: dict, folder: Path) -> bool:
    check, repo = corpus.build(task, folder), folder / "repo"
    command = ["git", "-C", repo, "diff", "--binary", "main", "fix"]
    patch = subprocess.check_output(command).decode()
    wanted = corpus.git(repo, "rev-parse", "fix^{tree}")
    corpus.git(repo, "branch", "-D", "fix", "fix-source-only", "fix-tests-only")
    play = Play()
    play["worker", 1] = [bash(f"printf %s {shlex.quote(patch)} | git apply"), finish()]
    play["worker"] = [finish("The change is meant as it stands.")]
    with MessagesServer(play) as server:
        env = os.environ | {
            "MERGEWRIGHT_HOME": str(folder / "home"),
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "local",
        }
        started = time.monotonic()
        command = [PROGRAM, "fix", folder / "issue.md", "--repo", repo, "--check", check, "--json"]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
    if not done.stdout:
        print(f"{task['id']:32} FAILED {done.stderr[-400:]}")
        return False
    run = json.loads(done.stdout)
    exact = run["branch"] and corpus.git(repo, "rev-parse", f"{run['branch']}^{{tree}}") == wanted
    allowed = exact or (task["outdated_tests"] and run["state"] == "escalated")
    open_kinds = sorted({each["kind"] for each in run["findings"] if each["weight"] != "note"})
    print(
        f"{task['id']:32} {run['state']:10} {'exact patch' if exact else ' '.join(open_kinds):28}"
        f"{len(run['proof']['fail_to_pass']):3} proving {run['metrics']['tests_run']:5} ran "
        f"{time.monotonic() - started:5.1f}s",
        flush=True,
    )
    return bool(allowed) and not server.violations


def main() -> int:
    manifest = json.loads(Path(corpus.__file__).with_name("tasks.json").read_bytes())
    results = []
    for task in manifest:
        if task["id"] in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                results.append(measure(task, Path(folder)))
    print(f"{sum(results)} of {len(results)} ended as they should")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
