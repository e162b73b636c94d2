"""A key is found wherever a reader would see it begin."""

import pytest

from orchestrator.secrets.redaction import redact
from tests.gate.bench import kinds, read

NOISE = "".join(reversed("k3J9xQ2mV7bN4cZ8wL1pR6tY0hG5dF9sA2eU"))
PREFIXES = ("sk-ant-api03-", "sk-proj-", "sk-", "github_pat_", "ghp_", "hf_", "npm_", "AIza")
LEADS = ("\x1b[31m", "\x1b[0m", "\x1b[38;5;196m", r"a\n", "k%3D", r"\u003d", r"\x3d", "密钥")


@pytest.mark.parametrize("lead", LEADS)
def test_a_key_after_a_colour_an_escape_or_another_script_is_redacted_and_vetoed(lead):
    for prefix in PREFIXES:
        assert redact(f"{lead}{prefix}{NOISE} end") == f"{lead}[redacted] end"
        assert kinds(read({}, {"m.py": f"x = '{lead}{prefix}{NOISE}'"})) == {"credential"}


@pytest.mark.parametrize(
    "text", ["test_github_pat_from_the_environment_is_used", "task-admin-of-the-new-release-2025a"]
)
def test_a_prefix_within_a_word_is_no_key(text):
    assert redact(text) == text
