"""An outage delays an attempt, and is not counted against its issue."""

import json

import pytest

from orchestrator.bot.publisher import outcome
from orchestrator.records.run import Run
from tests.insight.records import made_up

RELEASED = "The forge at x is not available (503). Check the forge's address, or try again later."


@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        ({"detail": "Any words will do.", "outage": True}, "delayed"),
        ({"detail": RELEASED}, "delayed"),
        ({"detail": "No API key was found."}, "unstarted"),
    ],
)
def test_an_outage_is_known_in_new_and_released_records(stop, expected):
    stored = made_up("0000beef").model_dump(mode="json", include={"id", "request"})
    stored |= {"base": "b", "state": "failed", "stop": {"reason": "setup", **stop}}
    assert outcome(Run.model_validate_json(json.dumps(stored))) == expected
