"""Where the repository and the state folder may be."""

import pytest

from tests.servers.github import GitHubServer


@pytest.mark.slow
def test_a_password_in_the_url_serves_the_whole_run_and_is_not_stored(cli, play, repo, home):
    with GitHubServer() as server:
        server.create("calc")
        hosted, token = server.repositories["owner/calc"], server.tokens["owner"]
        repo.git("push", str(hosted.folder), "main")

        result = cli.fix("--repo", hosted.clone_url.replace("://", f"://owner:{token}@"))

        assert result.status == 0, result
        assert hosted.git("rev-parse", result.json["branch"]) == result.json["commit"]
    assert token not in result.out + result.err
    assert not any(token.encode() in p.read_bytes() for p in home.rglob("*") if p.is_file())


def test_a_home_under_an_unknown_user_is_a_plain_name(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MERGEWRIGHT_HOME", "~no-such-user")

    assert cli("status").status == 0
    assert (tmp_path / "~no-such-user/state.db").exists()
