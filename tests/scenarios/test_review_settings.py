"""`review.verifiers` and `review.security` decide who reviews a change, and whose word counts."""

import pytest

from tests.repos import CALC_FIX
from tests.scenarios.harness import verdict

PASS = verdict()
OBJECT = verdict("revise", ("", "It is wrong for 0.", "double(0) gave 1."))


@pytest.fixture
def verify(cli, repo):
    repo.branch("good", CALC_FIX)
    return lambda: cli(*cli.checked("verify", "good"))


@pytest.mark.parametrize(
    ("votes", "status", "decision"),
    [([OBJECT, PASS, PASS], 0, "accepted"), ([PASS, OBJECT], 1, "rejected")],
)
def test_a_change_needs_more_than_half_of_the_verifiers(
    verify, play, monkeypatch, votes, status, decision
):
    monkeypatch.setenv("MERGEWRIGHT_REVIEW__VERIFIERS", str(len(votes)))
    uncast = iter(votes)
    play["verifier"] = [lambda call: next(uncast)]

    result = verify()

    assert (result.status, result.json["verdict"]) == (status, decision)
    assert len(play.calls("verifier")) == len(votes)


@pytest.mark.slow
def test_the_security_reviewer_sits_only_when_asked_for_and_blocks_alone(verify, play, monkeypatch):
    monkeypatch.setenv("MERGEWRIGHT_REVIEW__VERIFIERS", "2")
    play["verifier"] = [lambda call: OBJECT if "the change (security)" in call.last else PASS]
    assert (verify().status, len(play.calls("verifier"))) == (0, 2)

    monkeypatch.setenv("MERGEWRIGHT_REVIEW__SECURITY", "true")
    result = verify()

    assert (result.status, len(play.calls("verifier"))) == (1, 2 + 3)
    assert "It is wrong for 0." in result.out
