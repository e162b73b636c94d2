"""This benchmark runs `fix` ten times on a real model that is too small to fix anything.

Each run must stop by itself, for a reason that its own record bears out, with no traceback and no
branch. Start a Chat Completions server with a window of 8,192 tokens first.

    OPENAI_BASE_URL=http://127.0.0.1:8080/v1 python -m benchmarks.small_model [CASE...]
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from agents.models.options import ROLES
from benchmarks.rig import project
from orchestrator.config.settings import Settings
from orchestrator.insight.transcript import read_transcript
from orchestrator.secrets.redaction import Redactor
from orchestrator.store.store import Store
from tests.repos import QUICK_CHECK
from tests.scenarios.harness import ISSUE, PROGRAM

MODEL = "openai:SmolLM2-135M-Instruct"
LONG_ISSUE = f"{ISSUE}\n\n" + "".join(f"{n} gave {n * n}\n" for n in range(1500))
USUAL = {"max_hops": 1, "max_steps": 6, "max_cost": 5, "deadline": 900, "max_tokens": 100_000}
CASES = {
    "plain": (ISSUE, {}),
    "overflow": (LONG_ISSUE, {}),
    "money": (ISSUE, {"max_cost": 0.01}),
    "tokens": (ISSUE, {"max_tokens": 1_000}),
    "deadline": (ISSUE, {"deadline": 1}),
    "steps": (ISSUE, {"max_steps": 1}),
    "two hops": (ISSUE, {"max_hops": 2, "max_steps": 1}),
    "window": (ISSUE, {"models__context_window": 8192}),
    "effort": (ISSUE, {"models__effort": "low"}),
    "feature": ("Add triple(x) to calc.py", {}),
}


def borne_out(run: dict, limits: dict, steps: list, seconds: float) -> bool:
    """Whether the recorded steps and counts show what the stop reason claims."""
    replies = [step for step in steps if step.kind == "model"]
    charges = [step.charge for step in replies if step.charge]
    problems = [str(step.problem) for step in replies]
    whole, called = problems.count(""), any(step.kind == "tool" for step in steps)
    talked = whole >= 4 and not called and "without calling a tool" in run["reason"]
    hops = [contract["hops"] for contract in run["contracts"]]
    return {
        "money": sum(charge.cost for charge in charges) >= limits["max_cost"],
        "tokens": sum(charge.tokens for charge in charges) >= limits["max_tokens"]
        or problems.count("history") >= 3,
        "time": seconds >= limits["deadline"] and "time" in problems,
        "steps": whole >= limits["max_steps"],
        "out_of_hops": hops == [limits["max_hops"]] and (called or talked),
        "no_progress": talked,
        "model_error": len(problems) >= 3 and set(problems[-3:]) == {"max_tokens"},
    }.get(run["stop_reason"], False)


def measure(name: str, repo: Path) -> bool:
    issue, changes = CASES[name]
    home, limits = repo.with_name("home"), USUAL | changes
    settings = limits | {"home": home} | {f"models__{role}": MODEL for role in ROLES}
    env = {key: value for key, value in os.environ.items() if not key.startswith("ANTHROPIC_")}
    env |= {f"MERGEWRIGHT_{key.upper()}": str(value) for key, value in settings.items()}
    command, started = [PROGRAM, "fix", issue, "--check", QUICK_CHECK, "--json"], time.monotonic()
    done = subprocess.run(command, cwd=repo, env=env, capture_output=True, text=True, timeout=3600)
    seconds = time.monotonic() - started
    if not done.stdout or "Traceback" in done.stderr or list(home.glob("fault-*.log")):
        print(f"{name:10} FAILED {done.stderr[-1000:]}")
        return False
    run = json.loads(done.stdout)
    with Store(read := Settings(home=home)) as store:
        conversations = read_transcript(store.database, run["id"], Redactor(read))
    steps = [step for conversation in conversations for step in conversation.steps]
    branches = subprocess.check_output(["git", "branch", "--format=%(refname:short)"], cwd=repo)
    sound = branches.split() == [b"main"] and borne_out(run, limits, steps, seconds)
    print(
        f"{name:10}{'' if sound else ' WRONG'} {run['state']} {run['stop_reason']}, "
        f"{run['metrics']['llm_calls']} replies, {seconds:.0f} s: {run['reason']}",
        flush=True,
    )
    return sound


def main() -> int:
    if not os.environ.get("OPENAI_BASE_URL"):
        raise SystemExit(__doc__)
    results = []
    for name in sys.argv[1:] or CASES:
        with project() as repo:
            results.append(measure(name, repo))
    print(f"{sum(results)} of {len(results)} stopped as they should")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
