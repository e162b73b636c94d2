"""Each mistake gets its cause and its remedy, exit status 2, and costs nothing."""

import io
import sys

import pytest

from tests.repos import Repo
from tests.scenarios.harness import CHECK, ISSUE, finish
from tests.servers.messages import error


@pytest.fixture
def refused(cli, play):
    def check(result, *words):
        assert (result.status, result.out, play.calls()) == (2, "", []), result
        for word in words:
            assert word in result.err

    return check


def test_no_key(cli, refused, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    refused(cli.fix(), "ANTHROPIC_API_KEY")
    refused(cli(*cli.checked("verify", "main")), "--no-review")


def test_no_repository_no_commits_no_such_ref_and_no_check(cli, refused, tmp_path):
    (tmp_path / "plain").mkdir()
    refused(cli.fix("--repo", tmp_path / "plain"), "not", "repository")
    refused(cli.fix("--repo", Repo(tmp_path / "new").path), "no commits")
    refused(cli.fix("--base", "nowhere"), "nowhere")
    refused(cli.fix("--into", "nowhere"), "nowhere")
    prose = Repo(tmp_path / "prose", {"notes.txt": "Hello.\n"})
    refused(cli("fix", ISSUE, "--repo", prose.path, "--no-sandbox"), "--check")


def test_issues_that_cannot_be_worked_on(cli, refused, tmp_path):
    (tmp_path / "huge.md").write_text("é" * 5_000_000)
    (tmp_path / "binary.md").write_bytes(b"\xff\xfe\x00")
    refused(cli.fix(issue=" \n"), "empty")
    refused(cli.fix(issue=tmp_path / "huge.md"), "100,000")
    refused(cli.fix(issue=tmp_path / "binary.md"), "UTF-8")
    refused(cli.fix(issue="isue.md"), "no file isue.md")


def test_no_working_sandbox(cli, refused, tmp_path, monkeypatch):
    fake = tmp_path / "bin" / "bwrap"
    fake.parent.mkdir()
    fake.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(fake.parent), prepend=":")
    refused(cli.fix(sandbox=True), "Permission denied", "--no-sandbox")


def test_flags_that_make_no_sense(cli, refused):
    refused(cli.fix("--deadline", "soon"), "deadline", "20m")
    refused(cli.fix("--max-cost", "nan"), "max_cost")
    refused(cli.fix("--worker", "nobody"), "nobody")
    refused(cli("status", "beef"), "no run")


def test_settings_mistakes_are_named(cli, refused, repo, home, monkeypatch):
    repo.write({"mergewright.toml": 'chek = "pytest"\n'})
    refused(cli.fix(), "`chek`", "`check`")
    repo.write({"mergewright.toml": "[sandbox]\nenabled = false\n"})
    refused(cli.fix(), "cannot set `sandbox`")
    repo.write({"mergewright.toml": "check = \n"})
    refused(cli.fix(), "line 1")
    monkeypatch.setenv("MERGEWRIGHT_JOBS", "many")
    refused(cli.fix(), "environment", "`MERGEWRIGHT_JOBS`")
    (home / "config.toml").write_text('[models]\nwroker = "x"\n')
    refused(cli.fix(), "config.toml", "`models.worker`")


def test_a_repository_may_lower_a_budget_but_not_raise_it(cli, play, repo):
    repo.commit({"mergewright.toml": 'max_hops = 50\ndeadline = "1m"\n'})
    play["worker"] = [finish()]

    (terms,) = cli.fix("--diagnose").json["contracts"]

    assert (terms["max_hops"], terms["deadline"]) == (3, 60)


def test_an_issue_reads_the_same_however_it_was_saved(cli, play, tmp_path, monkeypatch):
    saved = "\ufeff# Café\r\n\r\nIt squares.\r\n".encode()
    (tmp_path / "issue.md").write_bytes(saved)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved)))

    runs = cli.fix("-", "# Café\n\nIt squares.", "--detach", issue=tmp_path / "issue.md").objects

    assert [run["issue"] for run in runs] == ["# Café\n\nIt squares."] * 3


def test_a_broken_test_environment_stops_the_run_while_the_planner_thinks(cli, play, repo):
    cli.check = CHECK
    repo.commit({"test_calc.py": "import not_installed\n"})
    play["planner"] = [play.held(play["planner"][0])]

    result = cli.fix()

    assert (result.status, result.json["state"], play.calls("worker")) == (2, "failed", [])
    assert "not_installed" in result.json["reason"]


@pytest.mark.slow
def test_a_bad_key_stops_at_once_and_the_run_resumes_with_a_good_one(cli, play):
    play["planner", 1] = [error(401)]

    result = cli.fix()

    assert (result.status, len(play.calls())) == (2, 1)
    assert cli("resume", result.json["id"]).status == 0
