"""This benchmark prints what the whole gate says of the behaviour of real commits.

    python -m benchmarks.behaviour CLONES PYTHON [--held-back]

CLONES holds a clone of each project in corpus/regressions.json, and PYTHON has their tests' needs.
A case's `what` is printed beside the findings, so that a reader can say whether they show it.
The gate is given only the commit and the check. A third of the cases are held back from tuning.
"""

import argparse
import asyncio
import json
import tempfile
from collections import Counter
from pathlib import Path

from orchestrator.gate.findings import Judgement
from orchestrator.gate.gate import Gate
from orchestrator.gate.kinds import Kind
from worktrees.errors import SetupError
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

KINDS = (Kind.BEHAVIOUR_CHANGED, Kind.API_CHANGED)
CASES = Path(__file__).with_name("corpus") / "regressions.json"


async def judge(path: str, ref: str, check: str, home: Path, environment: Path) -> Judgement:
    mirror = await Mirror.open(path, home)
    commit = await mirror.resolve(ref)
    base = await mirror.resolve(f"{commit}^")
    options = SandboxOptions(readable=(environment,))
    pool = await Pool.open(mirror, base, Project(check=(check,)), options)
    gate = Gate(pool, home / "bases", timeout=900, hunk_seconds=600, limiter=asyncio.Semaphore(2))
    return await gate.judge(base, commit, expect=None)


def report(judgement: Judgement) -> set[str]:
    others = sorted({str(each.kind) for each in judgement.findings if each.kind not in KINDS})
    print(f"  {judgement.change}, {judgement.decision}, {judgement.inputs_compared} inputs", others)
    for reason in judgement.unmeasured:
        print(f"  not tried: {reason}")
    found = [each for each in judgement.findings if each.kind in KINDS]
    for each in found:
        print(f"  {each.kind}: {each.message}")
    return {each.kind for each in found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--held-back", action="store_true")
    given = parser.parse_args()
    cases = [
        case for case in json.loads(CASES.read_bytes()) if case["held_back"] == given.held_back
    ]
    python, counts = given.python.absolute(), Counter[str]()
    with tempfile.TemporaryDirectory() as home:
        for case in cases:
            path, commit = str(given.clones / Path(case["repo"]).name), case["commit"]
            check = case["check"].replace(" python ", f" {python} ")
            print(f"{Path(path).name}@{commit[:10]}  {case.get('what', '')}", flush=True)
            try:
                work = judge(path, commit, check, Path(home), python.parents[1])
                kinds = report(asyncio.run(work))
            except SetupError as error:
                print(f"  not judged: {error}")
                counts["not judged"] += 1
            else:
                counts.update([*kinds, *["either"] * bool(kinds)])
    print(f"Of {len(cases)} commits:", ", ".join(f"{n} {kind}" for kind, n in counts.items()))


if __name__ == "__main__":
    main()
