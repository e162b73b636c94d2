"""Findings have typed kinds, and are stored as the release stored them."""

import json
import re
from pathlib import Path

import pytest

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import MANUAL, Kind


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


def test_each_kind_has_its_anchor_in_the_manual_under_its_weight():
    page = (Path(__file__).parents[2] / MANUAL).read_text()
    parts = re.split(r"^## (Veto|Hold|Question|Note)e?s$", page, flags=re.MULTILINE)[1:]
    listed = {
        (f"{MANUAL}#{name}", weight.lower())
        for weight, section in zip(parts[::2], parts[1::2], strict=True)
        for name in re.findall(r"^### (\w+)\n\n[^#]", section, re.MULTILINE)
    }
    assert listed == {(kind.anchor, kind.weight) for kind in Kind}


@pytest.mark.parametrize("kind", Kind)
def test_a_person_and_a_worker_get_one_fact_and_their_own_advice(kind):
    finding = Finding.model_validate_json(kind.found("It is so.").model_dump_json())
    assert finding.fact == "It is so."
    assert finding.message == f"It is so. {kind.advice}"
    assert finding.for_worker == f"It is so. {kind.instruction}" != finding.message
    assert "a person" not in kind.advice


def test_a_finding_that_was_worded_elsewhere_reaches_the_worker_as_it_is():
    old = Finding(kind="newly_red", weight="veto", message="It fails. Mend it.")
    assert old.for_worker == old.message
