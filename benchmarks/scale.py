"""Many contracts, many workers and many tests, in one process, with the sandbox on.

python -m benchmarks.scale
"""

import sys
import threading

from benchmarks.rig import Measured, fix, measure, project, row
from tests.repos import CALC, CALC_FIX
from tests.scenarios.harness import ISSUE, Play, bash, contract, finish, plan, write

LATENCY = 2
STEPS = 10


def contracts(count: int, latency: float = 0) -> Measured:
    """One run, whose contracts each look around for some steps and then mend a module."""
    names = [f"part{n}" for n in range(count)]
    play = Play()
    play["planner"] = [plan(*(contract(name, f"*{name}.py") for name in names))]
    for name in names:
        test = f"import {name}\n\n\ndef test_it():\n    assert {name}.twice(3) == 6\n"
        mended = {f"{name}.py": "def twice(x):\n    return x + x\n", f"test_{name}.py": test}
        looks = [bash(f"cat {name}.py; echo {n}") for n in range(STEPS - 2)]
        play[name] = [*looks, write(mended), finish()]
    broken = {f"{name}.py": "def twice(x):\n    return x * x\n" for name in names}
    with project(CALC | broken) as repo:
        limits = {"MERGEWRIGHT_MAX_CONTRACTS": str(count), "MERGEWRIGHT_HUNK_BUDGET": "0"}
        return measure(fix(ISSUE, "--jobs", str(count)), repo, play, latency, **limits)


def steps_per_second(run: Measured) -> float:
    """From the first worker's first request to the last worker's last reply."""
    times = [call.arrived for call in run.calls if call.role == "worker"]
    return len(times) / (max(times) + LATENCY - min(times))


def workers(count: int) -> Measured:
    """That many runs. Each worker holds its worktree until all of them do."""
    play, everyone = Play(), threading.Barrier(count, timeout=600)
    play["worker"] = [write(CALC_FIX), lambda call: (everyone.wait(), finish())[1]]
    issues = [f"{ISSUE}, says report {n}" for n in range(count)]
    with project() as repo:
        return measure(fix(*issues, "--jobs", str(count)), repo, play)


def tests(count: int) -> Measured:
    body = "".join(f"def test_{n}():\n    assert half({2 * n}) == {n}\n\n\n" for n in range(100))
    files = {f"test_{n}.py": f"from calc import half\n\n\n{body}" for n in range(count // 100)}
    with project(CALC | files) as repo:
        return measure(fix(ISSUE), repo, Play())


def growth(what: str, small: Measured, large: Measured) -> bool:
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    figure = f"{small.seconds:.1f} to {large.seconds:.1f} s: {time:.1f}; memory: {memory:.2f}"
    return row(what, figure, max(time, memory) <= 12)


def main() -> int:
    one, eight = contracts(1, LATENCY), contracts(8, LATENCY)
    gain = steps_per_second(eight) / steps_per_second(one)
    met = [row(f"Eight contracts at {LATENCY} s, while they work", f"{gain:.2f}", gain >= 7)]
    row("The same, from launch to exit", f"{8 * one.seconds / eight.seconds:.2f}")
    memory = workers(50).megabytes
    met.append(row("Fifty workers at once", f"{memory:.0f} MB", memory < 400))
    met.append(growth("5 contracts to 50", contracts(5), contracts(50)))
    met.append(growth("2,000 tests to 20,000", tests(2000), tests(20_000)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
