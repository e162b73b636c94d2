import pytest

from orchestrator.config.forge import ForgeOptions
from orchestrator.forge.locate import GITHUB_API, locate, parse_issue
from worktrees.errors import SetupError


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/calc.js",
        "https://someone:secret@github.com/acme/calc.js.git/",
        "git@github.com:acme/calc.js.git",
        "ssh://git@ssh.github.com:443/acme/calc.js.git",
    ],
)
def test_a_remote_on_github_needs_no_settings(remote):
    assert locate(ForgeOptions(), remote) == (GITHUB_API, "acme/calc.js")


def test_gitea_may_live_under_a_path():
    options = ForgeOptions(kind="gitea", api_url="http://git.invalid:3000/code/")
    assert locate(options, "http://git.invalid:3000/code/acme/calc.git") == (
        "http://git.invalid:3000/code/api/v1",
        "acme/calc",
    )


@pytest.mark.parametrize(
    ("options", "remote", "message"),
    [
        ({}, "https://github.com.example.invalid/acme/calc", "no forge is set"),
        ({}, "https://github.com@example.invalid/acme/calc", "no forge is set"),
        ({"repository": "acme/calc"}, None, "no forge is set"),
        ({}, None, "no `origin`"),
        ({}, "/srv/git/acme/calc.git", "no `origin`"),
        ({"repository": "../user"}, None, "owner/name"),
        ({"api_url": "git.invalid"}, "git@git.invalid:a/b", "not a plain http"),
        ({"api_url": "https://me:secret@git.invalid"}, "git@git.invalid:a/b", "no password"),
    ],
)
def test_the_token_is_never_sent_on_a_guess(options, remote, message):
    with pytest.raises(SetupError, match=message):
        locate(ForgeOptions(**options), remote)


def test_an_issue_is_a_number_or_a_url():
    assert parse_issue("12") == parse_issue(" #12\n") == (None, 12)
    url = "https://github.com/acme/calc"
    assert parse_issue(f"{url}/issues/12#issuecomment-3") == (url, 12)
    assert parse_issue("12 is not a dozen") is parse_issue(f"See {url}/issues/12") is None
