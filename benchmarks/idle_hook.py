"""Compares `hook run` on an unchanged tree with `status`, as whole processes, in turn.

python -m benchmarks.idle_hook REPO [ROUNDS]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("mergewright")


def cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(source: str, rounds: str = "9") -> None:
    with tempfile.TemporaryDirectory() as folder:
        repo, env = f"{folder}/repo", os.environ | {"MERGEWRIGHT_HOME": f"{folder}/home"}
        subprocess.run(["git", "clone", "--quiet", source, repo], check=True)

        def run(command: str, event: str) -> tuple[float, float]:
            data = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": repo}).encode()
            began = time.perf_counter(), cpu()
            words = [PROGRAM, *command.split()]
            subprocess.run(words, input=data, env=env, check=True, capture_output=True)
            return time.perf_counter() - began[0], cpu() - began[1]

        times: dict[str, list[tuple[float, float]]] = {"status": [], "hook run": []}
        for command in times:
            run(command, "SessionStart")
        for command in [*times] * int(rounds):
            times[command].append(run(command, "Stop"))
    for command, taken in times.items():
        wall, used = map(statistics.median, zip(*taken, strict=True))
        print(f"{command:<9} {wall:.2f} s, {used:.2f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
