"""The constants that the behaviour diff takes from a change."""

from orchestrator.gate.behaviour.planning import make_plan
from tests.gate.bench import patch_of


def test_an_odd_escape_gives_constants_and_no_warning(recwarn):
    patch = patch_of({"m.py": "x = ''\n"}, {"m.py": "x = '\\d-'\n"})
    assert "-" in make_plan(patch.files, []).constants
    assert not recwarn.list
