"""Mergewright beside mini-swe-agent 2.4.6, on the same scripted steps and an instant model.

    python -m benchmarks.peer [ROUNDS]

Ours runs with its sandbox, record and gate. The peer has none of them, and is spared its
download of prices. The two take turns, and each figure is the median over the rounds.
"""

import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

from benchmarks.rig import Measured, fix, measure, project, row
from tests.repos import CALC_FIX
from tests.scenarios.harness import ISSUE, PROGRAM, Play, bash, finish, write

PEER = Path(__file__).parent.parent / ".tools" / "mini-swe-agent-2.4.6"
PEER_ENV = {
    "MSWEA_CONFIGURED": "true",
    "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1",
    "MSWEA_COST_TRACKING": "ignore_errors",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "true",
}
STEPS = 100


class Steps:
    """Reads files, with an edit at every fourth step, then fixes the bug and ends."""

    def __init__(self, count: int, ending: object) -> None:
        commands = [
            f"echo {n} >> CHANGELOG.md" if n % 4 == 3 else f"grep -n def calc.py; echo {n}"
            for n in range(count)
        ]
        self._turns = iter([*map(bash, commands), write(CALC_FIX), ending])
        self._times: list[tuple[float, float]] = []

    def __call__(self, call):
        self._times.append((call.arrived, time.monotonic()))
        return next(self._turns)

    def milliseconds(self, first: int, last: int) -> float:
        """The mean time from a reply to the next request, over these steps."""
        gaps = [1000 * (later[0] - earlier[1]) for earlier, later in pairwise(self._times)]
        return mean(gaps[first:last])


def ours(count: int) -> tuple[Measured, Steps]:
    play, steps = Play(), Steps(count, finish())
    play["worker"] = [steps]
    with project() as repo:
        return measure(fix(ISSUE, "--max-steps", "2000"), repo, play), steps


def theirs(count: int) -> tuple[Measured, Steps]:
    steps = Steps(count, bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"))
    with project() as repo:
        command = [str(PEER / "bin" / "mini"), "-t", ISSUE, "-m", "anthropic/claude-sonnet-5-6"]
        command += ["-y", "--exit-immediately", "-l", "0", "-o", str(repo.with_name("record.json"))]
        config = str(repo.with_name("mini"))
        return measure(command, repo, steps, MSWEA_GLOBAL_CONFIG_DIR=config, **PEER_ENV), steps


def install_peer() -> None:
    if not (PEER / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run([PEER / "bin" / "pip", "install", "-q", "mini-swe-agent==2.4.6"], check=True)
        (PEER / "installed").touch()


def quick_commands(rounds: int) -> dict[str, float]:
    """Seconds, with one finished run in the store."""
    with project() as repo:
        measure(fix(ISSUE), repo, Play())
        return {
            word: median(measure([PROGRAM, word], repo).seconds for _ in range(3 * rounds))
            for word in ("--help", "status")
        }


def cached_share(run: Measured) -> float:
    usages = [call.usage for call in run.calls if call.role == "worker"][:50]
    sent = sum(count for usage in usages for name, count in usage.items() if "input" in name)
    return sum(usage["cache_read_input_tokens"] for usage in usages) / sent


def compare(what: str, unit: str, mine: float, peers: float, target: float | None = None) -> bool:
    figure = f"{mine:7.2f} {unit} against {peers:7.2f} {unit}: {mine / peers:.2f}"
    return row(what, figure, target and mine / peers <= target)


def main(rounds: int = 5) -> int:
    install_peer()
    ours(1), theirs(1)  # Both compile and cache what they import.
    sides = list(zip(*((ours(STEPS), theirs(STEPS)) for _ in range(rounds)), strict=True))
    start = [median(run.calls[0].arrived - run.launched for run, _ in side) for side in sides]
    step = [median(steps.milliseconds(1, STEPS) for _, steps in side) for side in sides]
    memory = [median(run.megabytes for run, _ in side) for side in sides]
    met = [
        compare("Launch to first model request", "s", *start, 0.7),
        compare(f"Overhead per step, over {STEPS} steps", "ms", *step, 1),
        compare("Peak memory", "MB", *memory),
    ]
    for word, seconds in quick_commands(rounds).items():
        met.append(compare(f"{word}, against the peer's start", "s", seconds, start[1], 0.15))
    short = sides[0][0][0]
    share = cached_share(short)
    met.append(row("Input read from the cache, over 50 steps", f"{share:.1%}", share >= 0.9))
    long, steps = ours(10 * STEPS)
    late, early = steps.milliseconds(980, 1000), steps.milliseconds(4, 24)
    met.append(compare("Steps 981-1000 against steps 5-24", "ms", late, early, 1.5))
    met.append(compare("Ten times the steps: time", "s", long.seconds, short.seconds, 12))
    met.append(compare("Ten times the steps: memory", "MB", long.megabytes, short.megabytes, 12))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
