"""This module does what GitHub's runner would: it evaluates expressions and runs the Action."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = ROOT / "action.yml"
_TOKEN = re.compile(r"'[^']*'|&&|\|\||[a-z][\w.\[\]-]*\(?")
_FUNCTIONS = {
    "contains": lambda text, part: part in (text or ""),
    "startsWith": lambda text, start: (text or "").startswith(start),
}
_MACHINE = re.compile(r"PATH|LD_LIBRARY_PATH|PIP_.*|.*_CA_BUNDLE|.*_PROXY", re.IGNORECASE)


def evaluate(expression, context):
    """Only the operators and functions that our own files use."""

    def in_python(found):
        token = found[0]
        if token.startswith("'") or token.endswith("("):
            return token
        if token in ("&&", "||"):
            return {"&&": " and ", "||": " or "}[token]
        value = context
        for key in token.split("."):
            value = (value or {}).get(key)
        return repr(value)

    return eval(f"({_TOKEN.sub(in_python, expression)})", dict(_FUNCTIONS))


def expand(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(evaluate(found[1], context) or ""), text)


def run_action(inputs, variables, workspace, temp):
    """Each step in turn, until one fails. This Python stands in for `actions/setup-python`."""
    action, copy = yaml.safe_load(ACTION.read_text()), temp / "action"
    assert inputs.keys() <= action["inputs"].keys()
    unused = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "tests")
    shutil.copytree(ROOT, copy, ignore=unused)
    python = {"outputs": {"python-path": sys.executable}}
    context = {"inputs": inputs, "steps": {"python": python}}
    job = {name: value for name, value in os.environ.items() if _MACHINE.fullmatch(name)} | {
        "RUNNER_TEMP": temp,
        "GITHUB_ACTION_PATH": copy,
        "GITHUB_STEP_SUMMARY": temp / "summary",
    }
    # A test must not change the machine that it runs on, so `sudo` only says what it was asked.
    prelude = 'sudo() { echo "sudo $*" >&2; }\n'
    for step in action["runs"]["steps"]:
        if "uses" in step:
            assert step["uses"].startswith("actions/setup-python@")
            continue
        own = {name: expand(value, context) for name, value in step.get("env", {}).items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", prelude + step["run"]]
        environment = job | variables | own
        done = subprocess.run(
            command, cwd=workspace, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            break
    return done
