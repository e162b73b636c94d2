import pytest

from orchestrator.config.limits import Limits
from orchestrator.config.settings import load_settings
from orchestrator.records.request import Target
from orchestrator.secrets.redaction import Redactor, redact
from worktrees.project import Project

BODY = "aB3dE6gH9jK2" * 3
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("token: {} end", f"ghp_{BODY}"),
        ("export KEY={}", f"sk-ant-api03-{BODY}"),
        ("{}", f"github_pat_{BODY}_{BODY}"),
        ("{}", "sk-ant-test-0123456789"),
        ("key {}", f"sk-proj-{BODY}"),
        ("API_TOKEN={} make", "9f8e7d6c5b4a39281706"),
        ("x-api-key: {}", BODY),
        ("id {},", "AKIA" + "Q3EGRZ7XK2M5PLWN"),
        ("curl -H 'Authorization: Bearer {}'", BODY),
        ("postgresql://app:{}@db/shop", "hunter2"),
        ('password = "{}"', "x7Kp2mQ9vL4z"),
        ("x" * 990 + " {} " + "y" * 2000, f"ghp_{BODY}"),
        ("+-----BEGIN PRIVATE KEY" + "-----\n+{}\n+-----END PRIVATE KEY-----", KEY_LINE),
        ("{}", f"hf_{BODY}"),
        ("git clone https://{}@example.invalid/a.git", BODY),
        ("password='{}'", "c0rrect!horse#9"),
    ],
    ids=range(16),
)
def test_a_credential_goes_and_the_rest_stays(line, secret):
    assert Redactor(load_settings()).text(line.format(secret)) == line.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "password = read_password(prompt)",
        "connect(token=options.oauth2_token, password=password2)",
        "tests/test_auth.py::test_token_expires_after_60s",
        "https://example.invalid/a?b=c and me@example.invalid",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Redactor(load_settings()).text(text) == text


def test_the_operators_own_secrets_go_whatever_they_look_like(monkeypatch):
    monkeypatch.setenv("MERGEWRIGHT_FORGE__WEBHOOK_SECRET", "open sesame\n")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "plainwords")
    redacted = Redactor(load_settings()).value({"said": ["open sesame", ("a plainwords b", 3)]})
    assert redacted == {"said": ["[redacted]", ("a [redacted] b", 3)]}


def test_a_known_secret_that_a_test_runner_shortened_goes(monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "q7Lm2Xv9Rt4Bn8Kd3Ws6Yh1Zc5")
    load_settings()
    assert redact("assert 'q7Lm2Xv9Rt4B...d3Ws6Yh1Zc5'") == "assert '[redacted]...[redacted]'"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", "A=1\nWORD=plainwords # Ours.\n"),
        ("api/.env", "\ufeffexport WORD='plainwords'\r\n"),
        (".env", "DB=mysql://app:plainwords@db/shop"),
        ("local/keys.json", '{"username": "u", "word": "plainwords"}'),
        ("local/keys.yml", "db:\n  word: plainwords\n"),
        ("local/word", "plainwords\n"),
    ],
)
def test_a_value_in_a_granted_file_goes(repo, name, content):
    repo.commit({".gitignore": ".env\nlocal/\n", "api/main.py": ""})
    repo.write({name: content})
    grant(repo, ".env", "local")
    assert redact("a username and plainwords") == "a username and [redacted]"


def test_granted_names_of_hosts_and_folders_stay(repo, monkeypatch):
    repo.write({".env": "HOST=localhost\nMODE=development\nDB_PASSWORD=postgres\n"})
    monkeypatch.setenv("PROJECT", str(repo.path))
    load_settings(sandbox={"variables": ["PROJECT"]})
    grant(repo, ".env")
    kept = f"development on localhost in {repo.path}"
    assert redact(f"{kept} as postgres") == f"{kept} as [redacted]"


def grant(repo, *globs):
    Target(repo=str(repo.path), base="", project=Project(ignored_files=globs), limits=Limits())
