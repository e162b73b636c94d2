"""The Action and its examples. GitHub's runner is not at hand, so `runner.py` runs its steps."""

import json
import subprocess
import sys
from importlib.resources import files

import pytest
import yaml

from orchestrator.config.settings import load_settings
from orchestrator.onboarding.extras import needed_extras
from tests.bot.runner import ACTION, evaluate, expand, run_action
from tests.repos import CALC_FIX, Repo
from tests.scenarios.harness import Cli
from tests.servers.github import APP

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

    assert (len(EXAMPLES), done.returncode) == (4, 0), done.stdout + done.stderr


def example(name):
    [job] = yaml.safe_load(next(e for e in EXAMPLES if name in e.name).read_text())["jobs"].values()
    return job


def context(name, **event):
    return {"github": {"event_name": name, "event": event, "repository": "o/r"}, "secrets": {}}


def pull_from(repository, branch="change"):
    return {"number": 7, "head": {"ref": branch, "repo": {"full_name": repository}}}


def failed_ci(repository="o/r", branch="mergewright/1-fix", conclusion="failure"):
    run = {"head_repository": {"full_name": repository}, "head_branch": branch}
    return context(
        "workflow_run", workflow_run=run | {"conclusion": conclusion}, sender={"type": "Bot"}
    )


ANSWERS = "respond --only event"
ORDER = {"comment": {"body": "@mergewright fix"}, "sender": {"type": "User"}}


@pytest.mark.parametrize(
    ("event", "runs"),
    [
        (failed_ci(), True),
        (failed_ci(conclusion="success"), False),
        (failed_ci(repository="stranger/r"), False),
        (failed_ci(branch="main"), False),
        (context("issue_comment", **ORDER), True),
        (context("issue_comment", **ORDER | {"sender": {"type": "Bot"}}), False),
        (context("pull_request_review_comment", **ORDER, pull_request=pull_from("o/r")), True),
        (context("pull_request_review_comment", **ORDER, pull_request=pull_from("x/r")), False),
    ],
)
def test_the_mentions_job_runs_for_red_ci_and_for_inline_commands(event, runs):
    assert bool(evaluate(example("mentions")["if"], event)) == runs


@pytest.mark.parametrize(
    ("event", "name", "command"),
    [
        (context("pull_request", pull_request=pull_from("o/r")), "Mergewright verify", ANSWERS),
        (context("merge_group", merge_group={"head_sha": "a"}), "Mergewright verify", ANSWERS),
        (
            context("pull_request", pull_request=pull_from("x/r")),
            "mergewright",
            "respond --read-only",
        ),
    ],
)
def test_only_a_job_that_cannot_post_the_check_takes_its_name(event, name, command):
    job = example("verify")
    assert "if" not in job
    assert expand(job["name"], event) == name
    assert expand(job["steps"][-1]["with"]["command"], event).strip() == command


@pytest.mark.parametrize(
    ("event", "runs"),
    [
        (failed_ci(conclusion="success"), True),
        (failed_ci(), False),
        (context("workflow_run", workflow_run={"event": "pull_request_review"}), True),
        (context("workflow_run", workflow_run={"event": "issue_comment"}), False),
        (context("status", state="success"), True),
        (context("status", state="pending"), False),
        (context("schedule"), True),
    ],
)
def test_the_queues_job_runs_when_a_wait_may_be_over(event, runs):
    assert bool(evaluate(example("queue")["if"], event)) == runs


def test_one_job_merges_and_it_follows_our_other_jobs():
    """What they post with GITHUB_TOKEN starts no workflow, but their own end does:
    docs.github.com/en/actions/concepts/security/github_token"""
    flows = {each.name: yaml.safe_load(each.read_text()) for each in EXAMPLES}
    followed = flows["mergewright-queue.yml"][True]["workflow_run"]["workflows"]  # YAML's `on`.
    assert {flows[f"mergewright-{name}.yml"]["name"] for name in ("mentions", "verify")} < {
        *followed
    }
    assert example("mentions")["steps"][-1]["with"]["command"] == ANSWERS
    assert example("queue")["concurrency"] == "mergewright-queue"


def test_the_extras_follow_the_settings():
    settings = load_settings(models={"provider": "bedrock", "fallback": "openai:x"})
    assert needed_extras(settings) == ["bedrock", "openai"]
    assert needed_extras(load_settings(), "fix 1 --model openai:x") == ["openai"]
    assert needed_extras(load_settings()) == []


@pytest.mark.needs("bwrap")
@pytest.mark.timeout(900)
def test_the_actions_steps_install_it_and_verify_as_an_app(github, on, tmp_path):
    bot, number = on(github), github.pull("change", CALC_FIX)
    github.add_commit("main", {"NOTES": "So that the base is not where the branch began."})
    checkout = tmp_path / "checkout"
    github.clone.git("clone", "--depth=1", f"file://{github.repository.folder}", str(checkout))
    github.clone.git("-C", str(checkout), "remote", "set-url", "origin", github.url)
    event = tmp_path / "$(false);event"  # A shell would not leave this name as it is.
    event.write_text(json.dumps(bot.event(number)))
    inputs = {
        "command": f"respond {event} --check '{bot.cli.check}'\n--no-sandbox",
        "app-id": "1",
        "app-key": github.server.new_app_key(),
    }
    variables = {
        "GITHUB_API_URL": github.server.api_url,
        "MERGEWRIGHT_BOT__NOTIFY": json.dumps([f"json://{github.server.url[7:]}"]),
    }

    done = run_action(inputs, variables, checkout, tmp_path)

    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("::stop-commands::")
    heading, *lines = (tmp_path / "summary").read_text().splitlines()
    assert heading == "## Mergewright"
    assert all(line.startswith("    ") for line in lines if line)
    assert "**Accepted**" in lines[1]
    assert "No model has reviewed it." in github.said(number, by=APP)[0]
    [[check]] = github.repository.check_runs.values()
    assert check["conclusion"] == "success"
    installed = {each.name for each in tmp_path.glob("mergewright/lib/*/site-packages/*")}
    assert installed & {"apprise", "openai", "mcp"} == {"apprise"}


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
