"""Odd or damaged repositories and state folders, as the command line meets them."""

import shutil

import pytest

from tests.repos import CALC_FIX
from tests.scenarios.harness import verdict
from tests.servers.messages import error


@pytest.mark.slow
def test_a_tag_named_main_is_never_taken_for_the_branch(cli, play, repo):
    repo.git("tag", "main")
    tip = repo.commit({"later.txt": "later\n"})
    repo.git("checkout", "-b", "topic")
    repo.commit(CALC_FIX)
    assert cli(*cli.checked("verify", "topic", "--no-review")).json["base"] == tip

    result = cli.fix("--into", "main")

    assert (result.status, repo.git("rev-parse", "heads/main~1")) == (0, tip)
    assert "refs/tags/main" in result.err


@pytest.mark.parametrize("cause", ["merge.verifySignatures", "index.lock"])
def test_a_landing_that_must_fail_costs_nothing(cli, play, repo, cause, monkeypatch):
    monkeypatch.setattr("worktrees.git.branches.LOCK_PATIENCE", 0, raising=False)
    if cause == "index.lock":
        repo.write({".git/index.lock": ""})
    else:
        repo.git("config", cause, "true")

    result = cli.fix("--into", "main")

    assert (result.status, play.calls()) == (2, [])
    assert cause in result.err


@pytest.mark.slow
def test_a_run_resumes_once_its_repository_is_moved_back(cli, play, repo, tmp_path):
    run = cli.fix("--detach").json["id"]
    repo.path.rename(tmp_path / "moved")

    result = cli("resume", run, "--json")

    assert (result.status, play.calls()) == (2, [])
    assert "Move it back" in result.json["reason"]
    assert "--repo" not in result.json["reason"]
    (tmp_path / "moved").rename(repo.path)
    assert cli("resume", run).status == 0


@pytest.mark.slow
def test_a_run_whose_kept_work_was_deleted_spends_no_more(cli, play, home):
    play["verifier"] = [error(401)]
    run = cli.fix().json["id"]
    play["verifier"], calls = [verdict()], len(play.calls())
    shutil.rmtree(home / "mirrors")

    result = cli("resume", run, "--json")

    assert (result.status, len(play.calls())) == (2, calls)
    assert "mergewright fix" in result.json["reason"]


@pytest.mark.parametrize("role", ["worker", "verifier"])
def test_a_state_folder_that_is_deleted_under_a_run_is_named(cli, play, home, role):
    turn = play[role][-1]

    def delete(call):
        shutil.rmtree(home, ignore_errors=True)
        return turn

    play[role] = [*play[role][:-1], delete]

    result = cli.fix()

    assert result.status == 2
    assert "state folder" in result.out + result.err
    assert "was deleted" in result.out + result.err


def test_a_fault_log_holds_no_secret(cli, play, home, monkeypatch):
    token, key = "github_pat_" + "aB3dE6gH9jK2" * 3, "the-operators-own-key"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)

    async def fail(_):
        raise RuntimeError("the outer fault") from ValueError(f"sent {token} and {key}")

    monkeypatch.setattr("orchestrator.flow.driver.advance", fail)

    assert cli.fix().status == 70
    (log,) = home.glob("fault-*.log")
    assert "ValueError: sent [redacted] and [redacted]" in log.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["merge.verifySignatures", "index.lock"])
def test_a_run_that_is_taken_up_again_spends_nothing_if_it_cannot_land(
    cli, play, repo, cause, monkeypatch
):
    monkeypatch.setattr("worktrees.git.branches.LOCK_PATIENCE", 0)
    run = cli.fix("--into", "main", "--detach").json["id"]
    if cause == "index.lock":
        repo.write({".git/index.lock": ""})
    else:
        repo.git("config", cause, "true")

    result = cli("resume", run, "--json")

    assert (result.status, play.calls()) == (2, [])
    assert cause in result.json["reason"]
    (repo.path / ".git/index.lock").unlink(missing_ok=True)
    repo.git("config", "merge.verifySignatures", "false")
    assert cli("resume", run).status == 0
