"""What a passing verifier remarks and answers reaches whoever reads the result."""

import pytest

from tests.repos import CALC_FIX
from tests.scenarios.harness import ISSUE, finish, verdict, write

REMARK = "Callers that square will break, @owner."
ANSWER = "No test can pin it."


@pytest.mark.slow
def test_remarks_and_answers_are_in_the_summary_the_json_and_the_pull_request(quick, on, play):
    bot = on(quick)
    play["worker"] = [write({"calc.py": CALC_FIX["calc.py"]}), finish()]
    answers = [{"finding": "unproven", "evidence": ANSWER}]
    play["verifier"] = [verdict(remarks=[REMARK], answers=answers)]

    summary = bot.cli("fix", ISSUE, "--pr", *bot.flags).out

    run, [pull] = bot.cli("status", "--json").json, quick.pulls()
    assert run["review"]["remarks"] == [REMARK]
    assert REMARK in summary and "Callers that square will break, @\u200bowner." in pull["body"]
    for text in (summary, pull["body"]):
        assert "answered" in text and ANSWER in text and "question" not in text
    story = bot.cli("show", run["id"]).out
    assert REMARK in story and f"Answered: {ANSWER}" in story
