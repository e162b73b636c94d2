"""`verify` and `merge`, as a user runs them."""

import pytest

from tests.repos import CALC, CALC_FIX
from tests.scenarios.harness import verdict

NO_TEST = {"calc.py": CALC_FIX["calc.py"]}
BROKEN = {"calc.py": CALC["calc.py"].replace("x / 2", "x / 3")}


@pytest.mark.slow
def test_verify_needs_no_key_and_judges_the_merge_with_a_base_that_moved_on(cli, repo):
    repo.branch("good", CALC_FIX)
    repo.branch("bad", BROKEN)
    repo.commit({"test_later.py": "def test_later():\n    assert 1 + 1 == 2\n"})

    good, bad = (cli(*cli.checked("verify", ref, "--no-review")) for ref in ("good", "bad"))

    assert (good.status, good.json["verdict"], good.json["tests_run"]) == (0, "accepted", 4)
    assert len(good.json["proof"]["fail_to_pass"]) == 1
    assert (bad.status, bad.json["findings"][0]["weight"]) == (1, "veto")


def test_the_checked_out_branch_is_judged_against_main_and_not_by_its_own_settings(cli, repo):
    repo.commit({"mergewright.toml": f"check = '{cli.check}'\n"})
    repo.branch("sly", BROKEN | {"mergewright.toml": 'check = "true"\n'})
    repo.git("checkout", "sly")

    result = cli("verify", "HEAD", "--no-review", "--no-sandbox")

    assert result.status == 1
    assert "test_half" in result.out


@pytest.mark.slow
def test_a_question_stands_until_the_verifier_answers_it(cli, play, repo):
    repo.branch("untested", NO_TEST)
    command = cli.checked("verify", "untested", "--issue", "double(3) gives 9")
    gated = cli(*command, "--no-review")
    (question,) = gated.json["findings"]
    assert (gated.status, question["weight"], cli(*command).status) == (3, "question", 3)

    play["verifier"] = [verdict(answers=[{"finding": question["kind"], "evidence": "Gives 6."}])]
    result = cli(*command)

    assert (result.status, result.json["verdict"]) == (0, "accepted")
    assert "double(3) gives 9" in play.calls()[-1].text


@pytest.mark.slow
def test_merge_lands_what_passes_and_names_the_rest(cli, repo):
    repo.branch("good", CALC_FIX)
    repo.branch("clash", {"calc.py": CALC["calc.py"].replace("x * x", "x + x")})
    repo.branch("bad", BROKEN)
    repo.branch("held", {".github/workflows/ci.yml": "on: push\n"})
    repo.branch("docs", {"README.md": "Calc.\n"})
    repo.write({"test_calc.py": CALC["test_calc.py"] + "# mine\n"})

    result = cli(*cli.checked("merge", "good", "clash", "bad", "held", "docs", "--into", "main"))

    landing = result.json
    reasons = {each["ref"]: each["reason"] for each in landing["rejected"]}
    assert (result.status, landing["merged"]) == (1, ["good", "docs"])
    assert landing["commit"] == repo.git("rev-parse", "main")
    assert "conflicts in calc.py" in reasons["clash"]
    assert "test_half" in reasons["bad"]
    assert repo.git("status", "--porcelain") == "M test_calc.py"
    assert cli(*cli.checked("merge", "held", "good")).status == 3


def test_no_ref_moves_on_bad_input(cli, repo):
    repo.branch("good", CALC_FIX)
    stranger = repo.git("commit-tree", "-m", "Unrelated", "main^{tree}")
    before = repo.git("for-each-ref")
    repo.write({"calc.py": "# uncommitted\n"})

    for command, words in (
        (("merge", "good", "nowhere"), "nowhere"),
        (("merge", "good", "--into", "nowhere"), "nowhere"),
        (("merge", "good", stranger), "unrelated"),
        (("verify", stranger, "--no-review"), "unrelated"),
        (("merge", "good"), "calc.py"),
    ):
        result = cli(*cli.checked(*command))
        assert (result.status, words in result.err) == (2, True), result

    assert repo.git("for-each-ref") == before
    assert (repo.path / "calc.py").read_text() == "# uncommitted\n"
