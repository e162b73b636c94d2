"""Runs the command line against a scripted model."""

import json
import shlex
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from orchestrator.cli.main import main
from tests.repos import CALC_FIX, PYTEST, QUICK_CHECK
from tests.servers.messages import say, use

ISSUE = "double(3) gives 9"
# Third-party plugins of our own environment would take most of each check's time.
CHECK = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTEST}"
PROGRAM = str(Path(sys.executable).with_name("mergewright"))


def bash(command):
    return use("bash", command=command)


def write(files):
    return bash(
        " && ".join(
            f"mkdir -p {Path(name).parent} && printf %s {shlex.quote(text)} > {name}"
            for name, text in files.items()
        )
    )


def finish(summary="Did it.", status="done", **more):
    return use("finish", status=status, summary=summary, **more)


def contract(name, *scope, after=(), goal=None):
    goal = goal or f"The goal of {name}."
    return {"id": name, "goal": goal, "scope": list(scope) or ["**"], "depends_on": list(after)}


def plan(*contracts, **more):
    return use("submit_plan", contracts=list(contracts), **more)


def verdict(word="pass", *blocking, confidence=0.9, **more):
    issues = [
        dict(zip(("contract", "summary", "evidence"), each, strict=True)) for each in blocking
    ]
    fields = {"blocking_issues": issues, "evidence": "Ran it.", "confidence": confidence}
    return use("submit_verdict", verdict=word, **fields, **more)


FIX = [write(CALC_FIX), finish("double() squared its argument.")]


class Play(dict):
    """Turns by conversation. A key is a role or a contract's id, alone or with a hop.

    A turn may be a function of the call. The last turn of a conversation repeats.
    """

    def __init__(self):
        super().__init__(planner=[plan(contract("fix"))], worker=FIX, verifier=[verdict()])
        self.server = None
        self.release = threading.Event()

    def __call__(self, call):
        names = (call.contract, call.role) if call.role == "worker" else (call.role,)
        keys = [key for name in names for key in ((name, call.hop), name)]
        turns = next((self[key] for key in keys if key in self), [say("No comment.")])
        turn = turns[min(call.step, len(turns) - 1)]
        return turn(call) if callable(turn) else turn

    def held(self, turn):
        """A turn that is given only once `release` is set."""

        def reply(call):
            self.release.wait(120)
            return turn

        return reply

    def calls(self, role=None, **fields):
        wanted = fields | ({"role": role} if role else {})
        return [
            call
            for call in self.server.calls
            if all(getattr(call, name) == value for name, value in wanted.items())
        ]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        assert len(self.objects) == 1, self
        return self.objects[0]


class Cli:
    """Calls run in this process, which has the SDK loaded already. `start` makes a real one."""

    def __init__(self, capsys):
        self._capsys = capsys
        self._started = []
        self.check = QUICK_CHECK

    def __call__(self, *arguments):
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        return Result(exit.value.code or 0, *self._capsys.readouterr())

    def checked(self, *arguments, sandbox=False):
        """In the sandbox the check is pytest. Outside it, a quicker runner unless a test says."""
        how = ["--check", CHECK] if sandbox else ["--check", self.check, "--no-sandbox"]
        return [*arguments, *how, "--json"]

    def fix(self, *arguments, issue=ISSUE, sandbox=False):
        return self(*self.checked("fix", issue, *arguments, sandbox=sandbox))

    def start(self, *arguments, env=None):
        process = subprocess.Popen(
            [PROGRAM, *map(str, arguments)],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._started.append(process)
        return process

    def end_all(self):
        for process in self._started:
            process.kill()
            process.communicate()


def ended(process):
    out, err = process.communicate(timeout=120)
    return Result(process.returncode, out, err)


def until(condition):
    give_up = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)
    return value


def sleepers(seconds):
    """The ids of processes that run `sleep` for exactly this long."""
    found = subprocess.run(["pgrep", "-fx", f"sleep {seconds}"], capture_output=True, text=True)
    return found.stdout.split()
