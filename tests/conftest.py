import os
import shutil

import pytest

from orchestrator.secrets.known import known
from tests.repos import CALC, Repo

GITS_OWN = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if missing := [program for program in mark.args if not shutil.which(program)]:
            pytest.skip(f"not installed: {', '.join(missing)}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in this run: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A throwaway state folder, and none of the developer's own keys or settings."""
    for name in list(os.environ):
        if name.startswith(("MERGEWRIGHT_", "ANTHROPIC_", "OPENAI_", "GITHUB_", *GITS_OWN)):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path / "no-profiles"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))  # Git's ignores and attributes.
    known.forget()
    # No test speaks TLS, and loading the machine's certificates costs each client 0.1 s.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setenv("MERGEWRIGHT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", CALC)
