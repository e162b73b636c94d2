"""The gate and the redactor know the same kinds of secret."""

import pytest

from orchestrator.config.settings import load_settings
from orchestrator.secrets.redaction import Redactor
from tests.gate.bench import kinds, read

NOISE = "".join(reversed("k3J9xQ2mV7bN4cZ8wL1pR6tY0hG5dF9sA2eU"))
PREFIXES = (
    *("sk-ant-api03-", "sk-ant-oat01-", "sk-ant-admin01-", "github_pat_", "ghp_", "AIza"),
    *("sk-", "sk-proj-", "sk-svcacct-", "hf_", "npm_"),
)


@pytest.mark.parametrize("path", ["m.py", "tests/test_m.py", "README.md", "rows.csv"])
@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_vendors_key_is_vetoed_and_redacted(prefix, path):
    line = f"connect('{prefix}{NOISE}')"
    findings = read({}, {path: line})
    assert kinds(findings) == {"credential"}
    assert NOISE not in repr(findings)
    assert Redactor(load_settings()).text(line) == "connect('[redacted]')"


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("get.sh", f"curl -H 'Authorization: Bearer {NOISE}'", {"credential"}),
        ("tests/get.sh", f"curl -H 'Authorization: Bearer {NOISE}'", set()),
        ("get.sh", f"git clone https://{NOISE}@host.invalid/a.git", {"possible_credential"}),
        ("m.py", "HINT = 'sk-ant-api03-put-the-key-here'", set()),
        ("m.py", f"HINT = 'github_pat_{'x' * 40}'", set()),
        ("m.py", "github_pat_from_the_environment_or_file = None", set()),
        ("README.md", f"sk-ant-api03-{'0' * 40}", set()),
    ],
    ids=range(7),
)
def test_a_match_weighs_as_much_as_it_is_certain(path, line, expected):
    assert kinds(read({}, {path: line})) == expected


def test_a_new_key_is_not_excused_by_an_old_one_with_the_same_start():
    old, new = (f"use('sk-ant-api03-{NOISE}{end}')\n" for end in "ab")
    assert kinds(read({"m.py": old}, {"m.py": new})) == {"credential"}
