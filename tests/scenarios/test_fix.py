"""One contract, from the issue to the branch."""

import shlex
import subprocess

import pytest

from tests.repos import CALC, CALC_FIX
from tests.scenarios.harness import (
    FIX,
    ISSUE,
    bash,
    contract,
    finish,
    plan,
    verdict,
    write,
)
from tests.servers.messages import cut, error, say, too_long

BREAKS_HALF = CALC_FIX | {"calc.py": CALC_FIX["calc.py"].replace("x / 2", "x / 3")}


@pytest.mark.needs("bwrap")
def test_a_fix_arrives_as_one_proven_commit_and_the_checkout_gains_nothing_else(cli, play, repo):
    repo.write({"notes.txt": "private", ".env": "TOKEN=private"})
    look = bash("ls -A; cat notes.txt .env /proc/*/environ; env")
    play["worker"] = [look, *FIX]
    before = repo.git("status", "--porcelain"), repo.git("rev-parse", "HEAD")

    result = cli.fix(sandbox=True)

    run = result.json
    assert (result.status, run["state"], run["verdict"]) == (0, "done", "accepted")
    assert run["proof"]["fail_to_pass"] == ["test_double.py::test_double_three"]
    assert run["metrics"]["tests_run"] == 3
    assert run["metrics"]["llm_calls"] == len(play.calls())
    assert run["metrics"]["cost"] > 0
    assert repo.branches() == ["main", run["branch"]]
    assert repo.git("rev-parse", run["branch"], f"{run['branch']}~1").split() == [
        run["commit"],
        before[1],
    ]
    assert repo.git("diff", "--name-only", "main", run["branch"]).split() == sorted(CALC_FIX)
    assert (repo.git("status", "--porcelain"), repo.git("rev-parse", "HEAD")) == before
    assert "uncommitted edits are not part of the base" in result.err
    seen = play.calls("worker")[1].last
    assert "calc.py" in seen
    assert "private" not in seen
    assert "sk-ant-test" not in seen
    assert "squared its argument" not in play.calls("verifier")[0].text
    assert cli("status", "--json").json == run


def test_the_summary_gives_the_branch_the_proof_and_the_next_command(cli, play, repo):
    play["worker"] = [FIX[0], finish("I tried it with password=hunter2hunter2 set.")]
    result = cli("fix", f"[bold]{ISSUE}\x1b[2J", "--check", cli.check, "--no-sandbox")

    assert result.status == 0, result
    branch = repo.branches()[1]
    for words in (branch, "calc.py +1 -1", "test_double_three", "3 ran", "$0."):
        assert words in result.out
    assert "hunter2" not in result.out + result.err + repo.git("log", "-1", branch)
    assert "[bold]" in result.out
    assert "\x1b" not in result.out + result.err + repo.git("log", "-1", branch)
    merge = next(line for line in result.out.splitlines() if "mergewright merge" in line)
    assert cli(*shlex.split(merge, comments=True)[1:]).status == 0
    assert repo.git("rev-parse", "main") == repo.git("rev-parse", branch)


def test_a_worker_that_claims_success_without_a_change_runs_out_of_hops(cli, play, repo):
    play["worker"] = [finish("All fixed.")]

    result = cli.fix("--max-hops", 2)

    run = result.json
    assert (result.status, run["state"], run["stop_reason"]) == (3, "escalated", "out_of_hops")
    assert run["contracts"][0]["hops"] == 2
    assert (repo.branches(), play.calls("verifier")) == (["main"], [])


@pytest.mark.slow
def test_two_hops_with_the_same_files_and_findings_end_the_contract(cli, play, repo):
    play["worker"] = [write(BREAKS_HALF), finish("All tests pass.")]

    run = cli.fix("--max-hops", 9).json

    assert (run["stop_reason"], run["verdict"]) == ("no_progress", "rejected")
    assert run["contracts"][0]["hops"] == 2
    assert "test_half" in play.calls("worker", hop=2)[0].text
    assert repo.branches() == ["main"]


def test_a_blocking_issue_reaches_its_owner_and_is_fixed_in_hop_2(cli, play, repo):
    documented = {"calc.py": f'"""Arithmetic."""\n\n\n{CALC_FIX["calc.py"]}'}
    play["verifier", 1] = [verdict("revise", ("fix", "No docstring.", "help(calc) is empty"))]
    play["worker", 2] = [write(documented), finish()]
    note = '{"kind": "k", "evidence": "e", "hypothesis": "h", "strategy": "Read help first"}'
    play["reflection"] = [say(note)]

    run = cli.fix().json

    assert (run["state"], run["contracts"][0]["hops"]) == ("done", 2)
    order = play.calls("worker", hop=2)[0]
    assert order.step == 0
    assert "help(calc) is empty" in order.text
    assert "Read help first" in order.text
    assert "Arithmetic" in repo.git("show", f"{run['branch']}:calc.py")
    assert repo.git("show", f"{run['branch']}:test_double.py")


@pytest.mark.slow
def test_a_run_is_done_through_overload_a_cut_stream_and_an_overlong_prompt(cli, play):
    turns = iter([bash("ls"), *[error(529)] * 4, cut(FIX[0]), bash("pwd"), too_long(), *FIX])
    play["worker"] = [lambda call: next(turns)]

    run = cli.fix(issue=f"{ISSUE}. Never rename half().").json

    assert run["state"] == "done"
    assert run["metrics"]["retries"] >= 5
    after_compaction = play.calls("worker")[-2]
    assert after_compaction.step == 0
    assert "Never rename half()." in after_compaction.text


@pytest.mark.slow
def test_a_plan_that_stays_invalid_gives_way_to_one_contract(cli, play):
    play["planner"] = [plan(contract("a", after=["b"]), contract("b", after=["a"]))]

    run = cli.fix().json

    assert (run["state"], [each["id"] for each in run["contracts"]]) == ("done", ["fix"])
    assert "no usable plan" in run["warnings"][0]


@pytest.mark.slow
def test_a_url_gets_the_branch_after_setup_and_format_have_run(cli, play, repo, tmp_path):
    settings = "setup = 'mkdir deps && echo 2 > deps/two'\nformat = 'sed -i s/x.[*].2/2*x/ *.py'\n"
    needs_setup = "def test_deps():\n    assert open('deps/two').read() == '2\\n'\n"
    repo.commit(
        {
            "mergewright.toml": "\ufeff" + settings.replace("\n", "\r\n"),
            "test_deps.py": needs_setup,
            "other.py": "y = 'x * 2'\n",
            ".gitignore": CALC[".gitignore"] + "deps/\n",
        }
    )
    remote = tmp_path / "remote.git"
    repo.git("clone", "--bare", ".", str(remote))

    run = cli.fix("--repo", remote.as_uri()).json

    assert (run["state"], run["findings"]) == ("done", [])
    diff = subprocess.check_output(["git", "-C", remote, "diff", "main", run["branch"]], text=True)
    assert "+    return 2*x" in diff
    assert "other.py" not in diff
    assert repo.branches() == ["main"]


def test_with_no_check_the_branch_is_marked_unproven(cli, play):
    run = cli("fix", ISSUE, "--check", "none", "--no-sandbox", "--json").json

    assert (run["state"], run["result"]) == ("done", "unproven")
    assert run["branch"].startswith("mergewright/unproven-")


@pytest.mark.slow
def test_into_lands_on_a_branch_that_moved_while_the_work_went_on(cli, play, repo):
    def move_main_then_pass(call):
        if call.hop == 1:
            repo.commit({"calc.py": CALC["calc.py"].replace("x * x", "x**2")})
        return verdict()

    play["verifier"] = [move_main_then_pass]
    play["worker", 2] = [bash("cat calc.py"), *FIX]

    run = cli.fix("--into", "main").json

    assert (run["state"], run["commit"]) == ("done", repo.git("rev-parse", "main"))
    assert "<<<<<<<" in play.calls("worker", hop=2)[1].last
    assert (repo.path / "calc.py").read_text() == CALC_FIX["calc.py"]
    assert (repo.branches(), repo.git("status", "--porcelain")) == (["main"], "")


@pytest.mark.needs("bwrap")
def test_an_outside_worker_meets_the_same_gate(cli, play, repo):
    test = "printf 'from calc import *\\ndef test_it(): assert double(3) == 6\\n' > test_it.py"
    command = f"grep -q 'gives 9' && sed -i 's/x \\* x/x + x/' calc.py && {test}"

    run = cli.fix("--worker-cmd", command, sandbox=True).json

    assert (run["state"], run["proof"]["fail_to_pass"]) == ("done", ["test_it.py::test_it"])
    assert play.calls("worker") == []


@pytest.mark.slow
def test_the_gate_and_the_other_candidates_tests_choose_among_attempts(cli, play, repo):
    narrow = {
        "calc.py": CALC["calc.py"].replace("x * x", "abs(x) * 2"),
        "test_double.py": CALC_FIX["test_double.py"],
    }
    thorough = CALC_FIX | {
        "test_double.py": CALC_FIX["test_double.py"].replace("3) == 6", "-3) == -6")
    }
    attempts = iter([narrow, BREAKS_HALF, thorough])
    play["worker"] = [lambda call: write(next(attempts)), finish()]

    run = cli.fix("--candidates", 3).json

    assert (run["state"], run["contracts"][0]["hops"]) == ("done", 1)
    assert repo.git("show", f"{run['branch']}:calc.py") == CALC_FIX["calc.py"].strip()


@pytest.mark.slow
def test_a_lesson_reaches_later_runs_until_it_is_forgotten(cli, play):
    play["lessons"] = [say('{"lessons": ["Tests sit beside calc.py."]}')]
    cli.fix()
    (lesson,) = cli("lessons", "--json").objects
    play["worker"] = [finish("It squares.")]

    cli.fix("--diagnose")
    assert lesson["lesson"] in play.calls("worker")[-1].text

    cli("lessons", "--forget", lesson["id"])
    cli.fix("--diagnose")
    assert lesson["lesson"] not in play.calls("worker")[-1].text


@pytest.mark.slow
def test_the_demo_needs_no_key_and_shows_a_rejected_hop(cli, monkeypatch):
    monkeypatch.delenv("MERGEWRIGHT_HUNK_BUDGET")
    result = cli("demo", "--json")

    hops = {each["id"]: each["hops"] for each in result.json["contracts"]}
    assert (result.status, hops) == (0, {"prices": 2, "names": 2})
    assert len(result.json["proof"]["fail_to_pass"]) == 2
    assert "replay" in result.err
    assert "test_bare_prices_count_once" in result.err
    assert "no test shows label(" in result.err
