"""Code runs what the verifier claims."""

import shlex
import sys

import pytest

from tests.repos import CALC_FIX
from tests.scenarios.harness import bash, finish, verdict
from tests.servers.messages import use

WANTS_NOTE = "grep -c Arithmetic calc.py"
ADD_NOTE = bash("echo '# Arithmetic' >> calc.py")


def blocking(command):
    issue = {"contract": "fix", "summary": "No note.", "evidence": "Read it.", "command": command}
    return use("submit_verdict", verdict="revise", blocking_issues=[issue], confidence=0.9)


@pytest.fixture
def verify(cli, repo):
    repo.branch("good", CALC_FIX)
    return lambda **how: cli(*cli.checked("verify", "good", **how)).json


@pytest.mark.needs("bwrap")
def test_compare_runs_one_script_on_the_old_and_the_new_code(verify, play):
    script = f"{shlex.quote(sys.executable)} -c 'import calc; print(\"gives\", calc.%s(3))'"
    compared = [use("compare", script=script % name) for name in ("double", "half")]
    play["verifier"] = [bash("rm calc.py"), *compared, verdict()]

    verify(sandbox=True)

    differs, alike = (call.last for call in play.calls("verifier")[2:])
    assert differs.index("old code") < differs.index("gives 9") < differs.index("gives 6")
    assert "give the same" in alike and "gives 1.5" in alike


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("true", "exits with status 0"),
        ("no-such-program", "cannot start (exit status 127)"),
        ("if then", "not valid bash"),
        ("cat ./mine.sh", "a clean copy has no mine.sh"),
        ('cat "$SCRATCH/mine.sh"', "a clean copy has no $SCRATCH/mine.sh"),
    ],
)
def test_a_command_that_shows_no_fault_goes_back_once(verify, play, command, said):
    play["verifier"] = [bash("touch mine.sh $SCRATCH/mine.sh"), blocking(command)]

    (blocker,) = verify()["review"]["blockers"]

    assert [said in call.last for call in play.calls("verifier")] == [False, False, True]
    assert blocker["command"] == "" and "did not confirm" in blocker["evidence"]


@pytest.mark.slow
def test_a_failing_command_must_pass_before_another_review_is_paid_for(cli, play):
    play["verifier", 1] = [blocking(WANTS_NOTE)]
    play["worker", 2] = [bash("echo '# Other' >> calc.py"), finish()]
    play["worker", 3] = [finish(), ADD_NOTE, finish()]

    run = cli.fix().json

    assert (run["state"], run["contracts"][0]["hops"]) == ("done", 3)
    assert WANTS_NOTE in play.calls("worker", hop=2)[0].text
    assert "still fails" in play.calls("worker", hop=3)[1].last
    assert [call.hop for call in play.calls("verifier")] == [1, 2]
    assert "Now it exits with status 0" in play.calls("verifier")[1].text


@pytest.mark.slow
def test_a_disputed_command_goes_back_to_the_verifier(cli, play):
    play["verifier", 1] = [blocking(WANTS_NOTE)]
    play["worker", 2] = [finish(dispute="The issue asks for no note.")]

    run = cli.fix().json

    assert (run["state"], len(play.calls("worker", hop=2))) == ("done", 1)
    assert "The issue asks for no note." in play.calls("verifier", hop=2)[0].text


@pytest.mark.slow
def test_a_command_that_can_no_longer_start_goes_back_to_the_verifier(cli, play):
    play["verifier", 1] = [blocking(f"{WANTS_NOTE} && no-such-program")]
    play["worker", 2] = [ADD_NOTE, finish()]

    assert cli.fix().json["state"] == "done"
    assert "Now it cannot start" in play.calls("verifier", hop=2)[0].text
