"""This benchmark prints what the whole gate says of the behaviour of real commits.

    python -m benchmarks.behaviour CASES.json

The file lists {path, commit, check}. A case's `what` is printed beside the findings, so that a
reader can say whether they show it. The gate is given neither that nor any other field.
"""

import argparse
import asyncio
import json
import re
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


async def judge(path: str, ref: str, check: str, home: Path, readable: list[Path]) -> Judgement:
    mirror = await Mirror.open(path, home)
    commit = await mirror.resolve(ref)
    base = await mirror.resolve(f"{commit}^")
    environments = map(Path, re.findall(r"(?<!\S)(/\S+)/bin/python", check))
    options = SandboxOptions(readable=(*readable, *environments))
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
    parser.add_argument("cases", type=Path)
    parser.add_argument("--readable", type=Path, nargs="*", default=[], help="for the sandbox")
    given = parser.parse_args()
    cases, counts = json.loads(given.cases.read_text()), Counter[str]()
    with tempfile.TemporaryDirectory() as home:
        for case in cases:
            path, commit = case["path"], case["commit"]
            print(f"{Path(path).name}@{commit[:10]}  {case.get('what', '')}", flush=True)
            try:
                work = judge(path, commit, case["check"], Path(home), given.readable)
                kinds = report(asyncio.run(work))
            except SetupError as error:
                print(f"  not judged: {error}")
                counts["not judged"] += 1
            else:
                counts.update([*kinds, *["either"] * bool(kinds)])
    print(f"Of {len(cases)} commits:", ", ".join(f"{n} {kind}" for kind, n in counts.items()))


if __name__ == "__main__":
    main()
