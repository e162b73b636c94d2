"""The Action and its examples. GitHub's runner is not at hand, so its last step is run by bash."""

import json
import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
import yaml

from tests.repos import CALC_FIX, Repo
from tests.scenarios.harness import Cli

ACTION = Path(__file__).parents[2] / "action.yml"
EXAMPLES = sorted((files("orchestrator") / "workflows").iterdir(), key=str)


@pytest.mark.needs("actionlint")
def test_actionlint_passes_the_examples_and_their_use_of_the_action(tmp_path):
    project = Repo(tmp_path / "project")
    project.write({"here/action.yml": ACTION.read_text()})
    for example in EXAMPLES:
        text = example.read_text()
        local = text.replace("uses: YOUR_ORG/mergewright@main", "uses: ./here")
        assert local != text
        folder = ".github/workflows"
        project.write({f"{folder}/{example.name}": text, f"{folder}/local-{example.name}": local})

    done = subprocess.run(["actionlint"], cwd=project.path, capture_output=True, text=True)

    assert (len(EXAMPLES), done.returncode) == (3, 0), done.stdout + done.stderr


def test_the_action_verifies_from_a_depth_1_clone_and_writes_a_summary(github, on, tmp_path):
    bot, number = on(github), github.pull("change", CALC_FIX)
    github.add_commit("main", {"NOTES": "So that the base is not where the branch began."})
    checkout = tmp_path / "checkout"
    github.clone.git("clone", "--depth=1", f"file://{github.repository.folder}", str(checkout))
    github.clone.git("-C", str(checkout), "remote", "set-url", "origin", github.url)
    (tmp_path / "mergewright").symlink_to(sys.prefix)
    event = tmp_path / "$(false);event"  # A shell would not leave this name as it is.
    event.write_text(json.dumps(bot.event(number)))
    runner = {
        "PATH": os.environ["PATH"],
        "COMMAND": f"respond {event} --check '{bot.cli.check}'\n--no-sandbox",
        "ANTHROPIC_API_KEY": "",
        "MERGEWRIGHT_FORGE__TOKEN": github.server.tokens["robot"],
        "RUNNER_TEMP": tmp_path,
        "GITHUB_API_URL": github.server.api_url,
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
    }
    script = yaml.safe_load(ACTION.read_text())["runs"]["steps"][-1]["run"]

    command = ["bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=checkout, env=runner, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("::stop-commands::")
    heading, *lines = (tmp_path / "summary").read_text().splitlines()
    assert heading == "## Mergewright"
    assert all(line.startswith("    ") for line in lines if line)
    assert "**Accepted**" in lines[1]
    assert "No model has reviewed it." in github.said(number)[0]


@pytest.mark.parametrize("content", [None, b"{", b"\xff"])
def test_an_event_that_cannot_be_read_is_named(capsys, tmp_path, content):
    if content:
        (tmp_path / "event.json").write_bytes(content)
    result = Cli(capsys)("respond", tmp_path / "event.json")
    assert result.status == 2
    assert "event.json" in result.err


def test_local_commands_load_no_forge_library():
    code = (
        "import sys; from orchestrator.cli.main import build_app; build_app(['fix', 'status']);"
        "print(*{'github', 'requests', 'apprise', 'fastapi'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"\n"
