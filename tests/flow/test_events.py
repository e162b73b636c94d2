"""A run's events have kinds, and those stored as bare sentences get theirs when loaded."""

import json

import pytest

from orchestrator.config.settings import Settings
from orchestrator.insight.story import Story
from orchestrator.insight.timeline import lay_out
from orchestrator.records.events import EventKind, RunEvent
from orchestrator.store.store import Store
from tests.insight.records import made_up

OLD = [
    ("planning", "-", {"kind": "entered", "state": "planning"}),
    ("plan: fix, docs", "-", {"kind": "planned"}),
    ("hop 1: worker-fix starts", "fix", {"kind": "hop_started", "hop": 1}),
    (
        "hop 1: cannot reproduce: It starts",
        "fix",
        {"kind": "hop_reported", "hop": 1, "status": "cannot_reproduce"},
    ),
    ("hop 1 rejected: done: no", "fix", {"kind": "hop_rejected", "hop": 1}),
    ("hop 2: done: Mended.", "fix", {"kind": "hop_reported", "hop": 2, "status": "done"}),
    ("hop 2 passed its gate", "fix", {"kind": "hop_passed", "hop": 2}),
    ("gate: 3 tests ran, 1 prove the change", "-", {"kind": "gated"}),
    ("escalated: A person must decide.", "-", {"kind": "stopped", "state": "escalated"}),
    ("approved", "-", {"kind": "reopened"}),
    ("gate with the new dependencies: 3 ran", "-", {"kind": "gated_after_setup"}),
    ("Something else.", "-", {"kind": "other"}),
]


@pytest.fixture
def store(tmp_path):
    with Store(Settings(home=tmp_path)) as store:
        yield store


async def test_old_sentences_load_typed_and_give_the_timeline_its_gates(store):
    run = made_up("0000beef", created=1)
    run.jobs *= 2
    for at, (text, contract, _) in enumerate(OLD):
        record = json.dumps({"text": text, "contract": contract, "at": at})
        sql = "INSERT INTO events (run, at, record) VALUES (?, ?, ?)"
        store.database.execute(sql, [run.id, at, record])

    events = await store.runs.events(run.id)

    assert events == [
        RunEvent(text=text, contract=contract, at=at, **fields)
        for at, (text, contract, fields) in enumerate(OLD)
    ]
    lanes = lay_out(Story(run, False, events, "", "", {}, [])).lanes
    assert [bar.seconds for bar in lanes["Gate"]] == [1]
    assert {bar.label for bar in lanes["fix"]} == {"hop 1", "gate"}


async def test_the_words_of_a_typed_event_decide_nothing(store):
    event = RunEvent(kind=EventKind.HOP_FAILED, text="gate: done: no", contract="fix", hop=2)
    await store.runs.add_event("0000beef", event)
    assert await store.runs.events("0000beef") == [event]
