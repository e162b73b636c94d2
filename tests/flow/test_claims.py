"""A command that needs the verifier's own file shows no fault, however it names that file."""

from types import SimpleNamespace

import pytest

from orchestrator.dispatch.claims import _absent


@pytest.mark.parametrize(
    ("command", "needs_it"),
    [
        ("python tests/probe.py", True),
        ("cd tests && python probe.py", True),
        ("python -m unittest tests.probe", True),
        ("python $PWD/tests/probe.py", True),
        ("python other/probe.py tests", False),
    ],
)
def test_the_verifiers_own_file_is_known_by_any_name(tmp_path, command, needs_it):
    empty = SimpleNamespace(kind=lambda path: None)
    worktree = SimpleNamespace(scratch_inside="/scratch", path=tmp_path, files=empty)
    assert (_absent(worktree, command, {"tests/probe.py"}) == "tests/probe.py") == needs_it
