"""This benchmark prints what the behaviour diff says of real commits.

It reads a JSON list of {path, commit, check}, and prints one JSON object for each commit.
"""

import argparse
import asyncio
import json
import tempfile
from pathlib import Path
from time import monotonic

from orchestrator.gate.gate import Gate
from orchestrator.gate.kinds import Kind
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions


async def measure(case: dict[str, str], home: Path, readable: tuple[Path, ...]) -> object:
    mirror = await Mirror.open(case["path"], home)
    commit = await mirror.resolve(case["commit"])
    base = await mirror.resolve(f"{commit}^")
    options = SandboxOptions(readable=readable)
    pool = await Pool.open(mirror, base, Project(check=(case["check"],)), options)
    gate = Gate(pool, home / "bases", timeout=300, hunk_seconds=600, limiter=asyncio.Semaphore(2))
    start = monotonic()
    judgement = await gate.judge(base, commit, expect=None)
    return {
        "commit": f"{Path(case['path']).name}@{commit[:10]}",
        "asked": any(finding.kind is Kind.BEHAVIOUR_CHANGED for finding in judgement.findings),
        "seconds": round(monotonic() - start),
        **judgement.model_dump(include={"change", "inputs_compared", "differences", "unmeasured"}),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--readable", type=Path, nargs="*", default=[], help="for the sandbox")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        for case in json.loads(args.cases.read_text()):
            print(
                json.dumps(asyncio.run(measure(case, Path(home), tuple(args.readable)))), flush=True
            )


if __name__ == "__main__":
    main()
