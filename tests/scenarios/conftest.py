import pytest

from tests.scenarios.harness import Cli, Play
from tests.servers.messages import MessagesServer


@pytest.fixture
def play(monkeypatch):
    """The model: a strict local server, behind the real SDK, that acts out what a test sets."""
    script = Play()
    with MessagesServer(script) as server:
        script.server = server
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-test-0123456789")
        yield script
        script.release.set()
    assert server.violations == []


@pytest.fixture
def cli(repo, monkeypatch, capsys):
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("MERGEWRIGHT_HUNK_BUDGET", "0")
    monkeypatch.setenv("MERGEWRIGHT_MODELS__FIRST_WAIT", "0.01")
    command = Cli(capsys)
    yield command
    command.end_all()
