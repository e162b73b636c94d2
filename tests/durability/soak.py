"""Kills a run again and again, and holds what comes of it against the same run left alone."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path

from orchestrator.records.run import ACTIVE, JobState, State
from tests.durability.machines import Machine, processes_in
from tests.repos import Repo
from tests.scenarios.harness import Play, bash, contract, finish, plan, until, verdict, write
from tests.servers.messages import MessagesServer, together

PHASES = ("planning", "work", "gate", "review", "merge")
# Work and gates take turns, so neither comes after the other.
_AFTER = {phase: set(PHASES[at + 1 :]) for at, phase in enumerate(PHASES)}
_AFTER["work"].remove("gate")
_PROJECT = {
    ".gitignore": "__pycache__/\n",
    "check.py": Path(__file__).parents[1].joinpath("quick_check.py").read_text(),
    "test_old.py": "import b\n\n\ndef test_old():\n    assert b.VALUE >= 0\n",
    **{f"{name}.py": "VALUE = 0\n" for name in "abc"},
}


def _append(name, word):
    """Doing any part of this twice would show in the file. It also leaves a child running."""
    return bash(f"sleep 600 & echo {word} >> {name}.txt; sleep 0.1; echo again >> {name}.txt")


def _worker(name, value):
    test = f"import {name}\n\n\ndef test_{name}():\n    assert {name}.VALUE > 0\n"
    change = write({f"{name}.py": f"VALUE = {value}\n", f"test_{name}.py": test})
    return [_append(name, "one"), together(change, _append(name, "two")), finish()]


def _script():
    """Two contracts side by side, and one after them. The gate sends one back for a hop."""
    scopes = {name: (f"{name}.*", f"test_{name}.py") for name in "abc"}
    contracts = [contract(n, *scopes[n], after="ab" if n == "c" else "") for n in "abc"]
    play = Play()
    play["planner"] = [bash("ls"), plan(*contracts)]
    play["a"], play["c"] = _worker("a", 1), _worker("c", 3)
    play["b", 1], play["b", 2] = _worker("b", -2), _worker("b", 2)
    play["verifier"] = [_append("notes", "seen"), verdict()]
    return play


def phase_of(run):
    if run.state not in ACTIVE:
        return None
    if run.state in (State.CREATED, State.PLANNING):
        return "planning"
    if run.state == State.RUNNING:
        return "gate" if any(job.state == JobState.CHECKING for job in run.jobs) else "work"
    if not (run.candidate and run.candidate.judgement):
        return "gate"
    return "merge" if run.candidate.review else "review"


@dataclass
class Story:
    """What became of one run."""

    tree: str = ""
    calls: set = field(default_factory=set)
    seconds: Counter = field(default_factory=Counter)
    """Spent in each phase."""
    kills: Counter = field(default_factory=Counter)
    repeats: int = 0
    faults: list = field(default_factory=list)


class Soak:
    def __init__(self, folder, random):
        self._folder, self._random, self._count = folder, random, 0
        self.unbroken = self._play([], sandbox=True)
        assert not self.unbroken.faults, self.unbroken.faults

    def broken(self, phases, *, sandbox=True):
        """Aim one kill at a random moment of each of these phases, and resume after each."""
        story = self._play(self._aims(list(phases)), sandbox)
        if story.tree != self.unbroken.tree:
            story.faults.append("The tree is not that of the unbroken run.")
        if story.calls != self.unbroken.calls:
            story.faults.append(f"Other model calls: {story.calls ^ self.unbroken.calls}")
        return story

    def _play(self, aims, sandbox):
        self._count += 1
        folder, story = self._folder / str(self._count), Story()
        repo = Repo(folder / "repo", _PROJECT)
        command = ["fix", "Raise the values", "--into", "main", "--check", "python3 -ISB check.py"]
        command += [] if sandbox else ["--no-sandbox"]
        with (
            MessagesServer(_script(), latency=0.1) as model,
            Machine(folder / "home", repo, model.url) as machine,
        ):
            for life in count():
                machine.variables["ANTHROPIC_API_KEY"] = f"sk-ant-life-{life}"
                process = machine.start(*command, "--json")
                killed = _kill_at_the_next_aim(machine, process, aims, story)
                with suppress(AssertionError):
                    until(lambda: not processes_in(folder))
                story.faults += [f"Left behind: {line}" for line in processes_in(folder)]
                if not killed:
                    break
                command = ["resume", machine.runs()[0].id]
            (run,) = machine.runs()
        if run.state != State.DONE or "Traceback" in process.err:
            story.faults.append(f"It ended {run.state}: {process.err}")
        if repo.git("rev-list", "--count", "main") != "2" or repo.git("status", "--porcelain"):
            story.faults.append("The checkout did not gain exactly one commit.")
        story.tree = repo.git("rev-parse", "main^{tree}")
        story.faults += model.violations
        _count_repeats(model.calls, story)
        return story

    def _aims(self, phases):
        """Each kill's phase, with how long to let the run go on in it since the last kill."""
        usual, chance, aims = self.unbroken.seconds, self._random, []
        for phase in PHASES:
            moments = sorted(chance.uniform(0, usual[phase]) for _ in range(phases.count(phase)))
            for earlier, moment in pairwise([0, *moments]):
                # After a kill in this same phase, the restart itself is sometimes hit too.
                restart = chance.uniform(0, 2 * usual["starting"]) if earlier else 0
                aims.append([phase, moment - earlier + restart])
        return aims


def _kill_at_the_next_aim(machine, process, aims, story):
    """False if the run ended first. An aim that the run has gone past is dropped."""
    last = time.monotonic()
    while process.alive:
        time.sleep(0.03)
        runs = machine.runs()
        phase, now = phase_of(runs[0]) if runs else "starting", time.monotonic()
        spent, last = now - last, now
        story.seconds[phase] += spent
        while aims and phase in _AFTER[aims[0][0]]:
            del aims[0]
        if aims and phase == aims[0][0]:
            aims[0][1] -= spent
            if aims[0][1] <= 0:
                del aims[0]
                process.kill()
                if fell := phase_of(machine.runs()[0]):
                    story.kills[fell] += 1
                return bool(fell)
    return False


def _count_repeats(calls, story):
    """After a kill an agent may make one call again: the last that it had made."""
    latest, excused = {}, set()
    for call in calls:
        agent, life = (call.contract, call.role, call.hop), call.headers["authorization"]
        if (agent, call.step) in story.calls:
            story.repeats += 1
            if latest[agent] == (call.step, life) or (agent, life) in excused:
                story.faults.append(f"{agent} repeated more than one call.")
            elif call.step != latest[agent][0]:
                story.faults.append(f"{agent} bought a recorded reply again.")
            excused.add((agent, life))
        story.calls.add((agent, call.step))
        latest[agent] = (call.step, life)
