"""Kills runs with SIGKILL at random moments, resumes them, and checks that nothing was lost.

    python -m benchmarks.soak [--kills 200] [--seed 1]

Each run has three contracts, a second hop, a review and a merge into main. Every other run is
outside the sandbox, where leftover processes are ended by other means.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.durability.soak import PHASES, Soak

KILLS_IN_A_RUN = 10
RUNS_TO_A_TIMING = 4
"""Kills are aimed by how long an unbroken run takes, which changes with the machine's load."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    kills, stories, chance = Counter(), [], random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        while left := options.kills - kills.total():
            if len(stories) % RUNS_TO_A_TIMING == 0:
                soak = Soak(Path(folder, str(len(stories))), chance)
            aims = Counter()
            for _ in range(min(left, KILLS_IN_A_RUN)):
                open_phases = [phase for phase in PHASES if aims[phase] < 4]
                aims[min(open_phases, key=lambda phase: kills[phase] + aims[phase])] += 1
            story = soak.broken(aims.elements(), sandbox=len(stories) % 2 == 0)
            stories.append(story)
            kills += story.kills
            print(f"run {len(stories)}: {dict(story.kills)}", *story.faults, sep="\n  ", flush=True)
    faulty = sum(bool(story.faults) for story in stories)
    print(f"{kills.total()} kills:", ", ".join(f"{phase} {kills[phase]}" for phase in PHASES))
    print(f"{len(stories) - faulty} of {len(stories)} runs ended as the unbroken one did")
    repeats, usual = sum(story.repeats for story in stories), len(soak.unbroken.calls)
    print(f"{repeats} model calls were repeated, on top of {usual} in each run")
    return 1 if faulty else 0


if __name__ == "__main__":
    sys.exit(main())
