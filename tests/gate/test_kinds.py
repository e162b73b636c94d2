"""Findings have typed kinds, and are stored as the release stored them."""

import json

import pytest

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind


@pytest.mark.parametrize("kind", Kind)
def test_a_kind_is_stored_as_its_name_and_read_back_typed(kind):
    stored = kind.found("It is wrong.").model_dump_json()
    read = Finding.model_validate_json(stored)
    assert read.kind is kind
    assert read.kind == json.loads(stored)["kind"] == kind.label == kind.name.lower()


def test_a_kind_that_another_program_made_up_stays_a_string():
    assert Finding(kind="house_style", weight="note", message="Use tabs.").kind == "house_style"


def test_a_finding_about_a_test_equals_its_stored_copy():
    fresh = Kind.NEWLY_RED.found("It fails.").model_copy(update={"test": "test_a"})
    stored = fresh.model_dump_json()
    assert "test" not in json.loads(stored)
    assert {Finding.model_validate_json(stored)} == {fresh}
    assert fresh != Kind.NEWLY_RED.found("It fails.", line=3)
