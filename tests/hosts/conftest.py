import pytest

from tests.repos import QUICK_CHECK
from tests.scenarios.conftest import cli, play  # noqa: F401


@pytest.fixture(autouse=True)
def settled(repo, monkeypatch):
    """The project names its check, so that no command needs a flag."""
    repo.commit({"mergewright.toml": f"check = '''{QUICK_CHECK} '''\n"})
    monkeypatch.setenv("MERGEWRIGHT_SANDBOX__ENABLED", "false")
    monkeypatch.setenv("MERGEWRIGHT_HUNK_BUDGET", "0")
