import os
import shutil
import subprocess

import pytest

from tests.forge.hosted import github, github_server  # noqa: F401
from tests.repos import QUICK_CHECK
from tests.scenarios.harness import PROGRAM
from tests.servers.turns import error, say


@pytest.fixture
def doctor(cli, monkeypatch):
    # Reading the metadata of every installed package is tested once, below.
    monkeypatch.setattr("orchestrator.onboarding.collisions.packages_distributions", dict)

    def examine(*arguments, check="none", sandbox=False):
        flags = ["--check", check, "--json", *([] if sandbox else ["--no-sandbox"])]
        result = cli("doctor", *arguments, *flags)
        found = {each["check"]: each for each in result.objects}
        failed = [each for each in found.values() if each["status"] == "failed"]
        assert result.status == (2 if failed else 0)
        assert all(each["remedy"] for each in failed)
        return found

    return examine


@pytest.mark.needs("bwrap")
def test_a_sound_set_up_passes_and_each_model_is_asked_once(doctor, play):
    found = doctor(check="python3 -c 'import calc'", sandbox=True)
    assert {name: each["status"] for name, each in found.items()} == {
        **dict.fromkeys(("packages", "settings", "git", "database", "sandbox", "models"), "ok"),
        "forge": "skipped",
        "check": "warning",  # It names no tests.
    }
    assert sorted(call.model.split("-")[1] for call in play.calls()) == ["haiku", "opus", "sonnet"]


def test_a_missing_key_stops_no_other_check(doctor):
    found = doctor(check=QUICK_CHECK)
    assert found["models"]["status"] == "failed"
    assert "--no-review" in found["models"]["remedy"] and "merge`" in found["models"]["remedy"]
    assert (found["check"]["status"], found["sandbox"]["status"]) == ("ok", "warning")
    assert "2 tests ran" in found["check"]["detail"]


def test_a_check_that_fails_beside_its_green_tests_is_not_ok(doctor):
    found = doctor(check="echo 1..1; echo ok 1; exit 3")["check"]
    assert (found["status"], "exits with 3" in found["detail"]) == ("warning", True)


def test_a_wrong_key_and_an_unknown_model_are_told_apart(doctor, play, monkeypatch):
    monkeypatch.setenv("MERGEWRIGHT_MODELS__VERIFIER", "claude-opsu")
    play["doctor"] = [lambda call: error(404) if call.model == "claude-opsu" else say("OK")]
    assert doctor()["models"]["detail"].startswith("claude-opsu: ")
    play.server.key = "another"
    assert "ANTHROPIC_API_KEY" in doctor()["models"]["detail"]


def test_each_fault_is_reported_in_one_go(doctor, tmp_path, monkeypatch):
    (corrupt := tmp_path / "state.db").write_text("not a database" * 100)
    monkeypatch.setenv("MERGEWRIGHT_DATABASE_URL", f"sqlite:///{corrupt}")
    (tmp_path / "git").symlink_to(shutil.which("git"))
    (tmp_path / "env").symlink_to(shutil.which("env"))
    monkeypatch.setenv("PATH", str(tmp_path))
    found = doctor("--repo", tmp_path / "nowhere", sandbox=True)
    assert "corrupt" in found["database"]["detail"]
    assert "not a git repository" in found["git"]["detail"]
    assert "bubblewrap" in found["sandbox"]["remedy"]
    assert found["check"]["status"] == "skipped"


def test_a_check_that_cannot_run_and_a_misspelt_setting_fail(doctor, monkeypatch):
    assert "no-such-runner" in doctor(check="no-such-runner")["check"]["detail"]
    monkeypatch.setenv("MERGEWRIGHT_MAX_HOP", "2")
    assert "MERGEWRIGHT_MAX_HOPS" in doctor()["settings"]["remedy"]


def test_the_forge_is_asked_whether_we_may_push(doctor, github, monkeypatch):  # noqa: F811
    monkeypatch.setenv("MERGEWRIGHT_FORGE__API_URL", github.server.api_url)

    def forge(login):
        monkeypatch.setenv("MERGEWRIGHT_FORGE__TOKEN", github.server.tokens[login])
        return doctor("--repo", github.clone.path)["forge"]

    assert "create the label" in forge("robot")["remedy"]
    github.define_label()
    assert forge("robot")["status"] == "ok"
    assert "may not push" in forge("stranger")["detail"]


def test_another_package_named_agents_is_named_with_no_traceback(repo, tmp_path):
    info = "openai_agents-1.0.dist-info"
    other = {"agents/__init__.py": "", f"{info}/RECORD": "agents/__init__.py,,\n"}
    other[f"{info}/METADATA"] = "Name: openai-agents\nVersion: 1.0\n"
    repo.write(other)
    env = os.environ | {"PYTHONPATH": str(repo.path)}
    done = subprocess.run([PROGRAM, "doctor"], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "")
    assert "openai-agents also installs a package named `agents`" in done.stdout
    assert "environment of its own" in done.stdout
