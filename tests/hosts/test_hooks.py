"""`hook install`, `hook uninstall` and `hook run`, for agents and for git."""

import codecs
import io
import json
import subprocess
import sys

import pytest

from orchestrator.hosts.installing import SETTINGS
from tests.repos import CALC, CALC_FIX, Repo

BROKEN = {"calc.py": CALC["calc.py"].replace("x / 2", "x / 3")}


@pytest.fixture
def send(cli, repo, monkeypatch):
    def run(name="Stop", raw=None):
        event = {"hook_event_name": name, "session_id": "../one", "cwd": str(repo.path)}
        data = json.dumps(event).encode() if raw is None else raw
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli("hook", "run")

    return run


@pytest.mark.parametrize("host", SETTINGS)
def test_installing_keeps_other_settings_and_can_be_undone(cli, repo, host):
    theirs = {"model": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "a"}]}]}}
    path = repo.path / SETTINGS[host]
    repo.write({SETTINGS[host]: codecs.BOM_UTF8 + json.dumps(theirs).encode()})
    path.chmod(0o600)

    assert [cli("hook", "install", host).status for _ in range(2)] == [0, 0]

    first, ours = json.loads(path.read_bytes())["hooks"]["Stop"]
    assert first == theirs["hooks"]["Stop"][0]
    assert ours["hooks"][0]["command"].endswith("mergewright hook run")
    assert (repo.git("status", "--porcelain"), path.stat().st_mode & 0o777) == ("", 0o600)
    assert cli("hook", "uninstall", host).status == 0
    assert json.loads(path.read_bytes()) == theirs


def test_a_shared_hook_traps_no_teammate_whose_version_lacks_it(cli, repo, tmp_path):
    repo.commit({SETTINGS["codex"]: "{}"})
    cli("hook", "install", "codex")
    (group,) = json.loads((repo.path / SETTINGS["codex"]).read_bytes())["hooks"]["Stop"]
    (older := tmp_path / "mergewright").write_text("#!/bin/sh\nexit 2\n")
    older.chmod(0o755)

    ran = subprocess.run(["/bin/sh", "-c", group["hooks"][0]["command"]], env={"PATH": tmp_path})

    assert ran.returncode == 1


@pytest.mark.parametrize("text", [b"{oops", b"[]", b'{"hooks": {"Stop": 1}}', b"\xff\x00\xfe"])
def test_unreadable_settings_are_named_and_left_alone(cli, repo, text):
    repo.write({SETTINGS["codex"]: text})

    result = cli("hook", "install", "codex")

    assert (result.status, SETTINGS["codex"] in result.err) == (2, True)
    assert (repo.path / SETTINGS["codex"]).read_bytes() == text


@pytest.mark.parametrize("raw", [b"", b"{", b"[]", b'{"hook_event_name": "Stop", "cwd": 1}'])
def test_a_malformed_event_is_named_and_stops_no_agent(send, raw):
    result = send(raw=raw)

    assert (result.status, result.out, "hook event" in result.err) == (1, "", True)


def test_an_agent_may_have_quick_verdicts_and_a_push_may_not(cli, repo):
    assert [cli("hook", "install", host, "--quick").status for host in ("codex", "git")] == [0, 2]
    assert "hook run --quick" in (repo.path / SETTINGS["codex"]).read_text()
    repo.write(CALC_FIX | {"rates.json": "{}"})

    told = json.loads(cli("verify", "--quick", "--no-review", "--json").out)["quick"]

    assert told["fallback"] == "rates.json is data or configuration"


def test_our_own_failure_stops_no_agent(send, repo):
    repo.commit({"mergewright.toml": "check = ["})
    repo.write(BROKEN)

    result = send()

    assert (result.status, result.out, "mergewright.toml" in result.err) == (1, "", True)


def test_nothing_happens_until_something_changes(send, repo, home):
    replies = [send()]
    (repo.path / ".git/mergewright").rename(repo.path / ".git/another-session")
    repo.write(BROKEN)
    replies += [send("SessionStart"), send()]

    assert {(each.status, each.out, each.err) for each in replies} == {(0, "", "")}
    assert not home.exists()


@pytest.mark.slow
def test_it_gives_up_after_three_rounds_even_on_work_committed_to_the_trunk(send, repo):
    send("SessionStart")
    repo.commit(BROKEN)

    *rounds, last = (send().json for _ in range(4))

    assert [each["decision"] for each in rounds] == ["block"] * 3
    assert "test_half" in rounds[0]["reason"]
    assert (list(last), "test_half" in last["systemMessage"]) == (["systemMessage"], True)
    assert send().out == ""
    repo.write({"README.md": "Words."})
    assert "decision" not in send().json


def test_a_question_is_worth_one_round(send, repo):
    repo.write({"calc.py": CALC_FIX["calc.py"]})

    assert [send().json.get("decision") for _ in range(2)] == ["block", None]


@pytest.mark.slow
def test_git_refuses_to_push_a_break_and_still_runs_the_earlier_hook(cli, repo, tmp_path):
    remote, hook = Repo(tmp_path / "remote"), repo.path / ".git/hooks/pre-push"
    remote.git("config", "core.bare", "true")
    repo.git("remote", "add", "origin", str(remote.path))
    repo.git("push", "origin", "main")
    repo.write({".git/hooks/pre-push": (earlier := f"#!/bin/sh\ncat >>{tmp_path}/seen\n")})
    hook.chmod(0o755)
    cli("hook", "install", "git")
    repo.branch("good", CALC_FIX)
    repo.commit(BROKEN)

    repo.git("push", "origin", "good")
    refused = subprocess.run(["git", "push", "origin", "main"], capture_output=True, text=True)

    assert (refused.returncode, "test_half" in refused.stdout) == (1, True)
    assert remote.branches() == ["good", "main"]
    assert len((tmp_path / "seen").read_text().splitlines()) == 2
    cli("hook", "uninstall", "git")
    assert hook.read_text() == earlier
