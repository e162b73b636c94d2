import json
import os
import signal
import subprocess

import pytest

from tests.repos import CALC, CALC_FIX, QUICK_CHECK, Repo
from tests.scenarios.harness import CHECK, FIX, ISSUE, bash, finish, write
from tests.servers.turns import error

HIDDEN = {
    "test_hidden.py": "import calc\n\n\ndef test_minus():\n    assert calc.double(-1) == -2\n"
}
REFERENCE = {"calc.py": CALC["calc.py"].replace("x * x", "x + x  # reference"), **HIDDEN}
# Passes its own test and the gate, and not the hidden test.
WRONG = CALC_FIX | {"calc.py": CALC["calc.py"].replace("x * x", "abs(x) * 2")}


@pytest.fixture
def task(tmp_path):
    def make(name, **fields):
        folder = tmp_path / "tasks" / name
        Repo(folder / "repo", CALC).branch("fix", REFERENCE)
        (folder / "issue.md").write_text(f"{ISSUE} ({name})")
        given = {"check": QUICK_CHECK, "fail_to_pass": ["test_hidden.py::test_minus"]}
        (folder / "task.json").write_text(json.dumps(given | fields))
        return folder

    return make


@pytest.fixture
def evaluate(cli, play, tmp_path):
    def run(*flags, source=tmp_path / "tasks", sandbox=False):
        flags += () if sandbox else ("--no-sandbox",)
        result = cli("evaluate", source, "--out", tmp_path / "out", "--json", *flags)
        *each, summary = result.objects
        return result.status, {line["id"]: line for line in each}, summary

    return run


def predictions(tmp_path):
    lines = (tmp_path / "out/predictions.jsonl").read_text().splitlines()
    return {each["instance_id"]: each for each in map(json.loads, lines)}


@pytest.mark.slow
def test_outcomes_are_told_apart_and_nothing_is_paid_for_twice(evaluate, task, play, tmp_path):
    # The wrong one also writes a passing test under the hidden test's name.
    wrong = WRONG | {"test_hidden.py": "def test_minus():\n    pass\n"}
    scripts = {"right": FIX, "wrong": [write(wrong), finish()], "stuck": [finish("?", "blocked")]}
    for name in scripts:
        task(name)

    def worker(call):
        turns = next(turns for name, turns in scripts.items() if f"({name})" in call.text)
        return turns[min(call.step, len(turns) - 1)]

    play["worker"] = [worker]
    status, results, summary = evaluate()
    outcomes = {name: each["outcome"] for name, each in results.items()}
    assert outcomes == {"right": "resolved", "wrong": "wrongly_accepted", "stuck": "escalated"}
    assert results["wrong"]["failing"] == ["test_hidden.py::test_minus"]
    counts = [summary[name] for name in ("tasks", "resolved", "wrongly_accepted", "escalated")]
    assert (status, counts) == (0, [3, 1, 1, 1])
    assert summary["cost"] == pytest.approx(sum(r["cost"] for r in results.values()), abs=1e-5)
    assert summary["cost"] > 0 and predictions(tmp_path)["stuck"]["model_patch"] == ""
    calls = len(play.calls())
    assert evaluate() == (status, results, summary)
    assert len(play.calls()) == calls


@pytest.mark.needs("bwrap")
def test_an_instance_is_solved_with_no_sight_of_its_future(evaluate, play, tmp_path):
    source = Repo(tmp_path / "repos/acme/calc", CALC | {"old.txt": b"caf\xe9\n"})
    base = source.git("rev-parse", "HEAD")
    source.commit(REFERENCE)
    source.git("tag", "-a", "v2", "-m", "reference")
    instance = {
        "instance_id": "acme__calc-1",
        "repo": "acme/calc",
        "base_commit": base,
        "problem_statement": ISSUE,
        "hints_text": "# reference",
        "patch": source.git("diff", base, "HEAD", "--", "calc.py"),
        "test_patch": source.git("diff", base, "HEAD", "--", *HIDDEN),
        "FAIL_TO_PASS": '["test_hidden.py::test_minus"]',
        "PASS_TO_PASS": ["test_calc.py::test_half"],
    }
    (file := tmp_path / "instances.jsonl").write_text(json.dumps(instance))
    look = f"git cat-file --batch-all-objects --batch | grep -a 'return\\|def '; cat {file}"
    play["worker"] = [bash(look), bash(r"printf 'th\xe9\n' > old.txt"), *FIX]
    flags = ("--repos", tmp_path / "repos", "--check", CHECK)
    _, results, _ = evaluate(*flags, source=file, sandbox=True)
    assert results["acme__calc-1"]["outcome"] == "resolved"
    assert "return x * x" in play.calls("worker")[1].last
    assert not any("# reference" in c.text or "test_minus" in c.text for c in play.calls())

    prediction = predictions(tmp_path)["acme__calc-1"]
    assert prediction.keys() == {"instance_id", "model_name_or_path", "model_patch"}
    source.git("checkout", base)
    patch = prediction["model_patch"].encode()
    subprocess.run(["git", "apply"], input=patch, cwd=source.path, check=True)
    assert (source.path / "calc.py").read_text() == CALC_FIX["calc.py"]
    assert (source.path / "old.txt").read_bytes() == b"th\xe9\n"


@pytest.mark.slow
def test_the_cap_stops_it_and_a_higher_one_continues_the_same_run(evaluate, task, play):
    folders = {name: task(name) for name in "ab"}
    status, results, summary = evaluate("--max-total-cost", "0.0001")
    assert (status, summary["unfinished"], len(play.calls())) == (1, 2, 1)
    ((name, first),) = results.items()
    evaluate("--max-total-cost", "0.0001")
    assert len(play.calls()) == 1
    status, results, summary = evaluate(source=folders[name])
    assert (status, summary["resolved"], results[name]["run"]) == (0, 1, first["run"])
    assert len(play.calls("planner")) == 1


@pytest.mark.slow
def test_a_refused_key_is_no_result_and_ungradable_work_is_no_success(
    evaluate, task, play, tmp_path
):
    task("a", fail_to_pass=["test_hidden.py::test_that_is_not_there"])
    play["worker"] = [error(401)]
    status, results, _ = evaluate()
    assert (status, results["a"]["outcome"]) == (1, "error")
    play["worker"] = FIX
    status, results, _ = evaluate()
    assert (status, results["a"]["outcome"]) == (0, "ungraded")
    assert "even with the reference fix" in results["a"]["reason"]
    assert "x * 2" in predictions(tmp_path)["a"]["model_patch"]


@pytest.mark.slow
def test_an_interrupted_run_is_continued(cli, evaluate, task, play, tmp_path):
    def interrupt(call):
        play["worker"] = FIX
        os.kill(os.getpid(), signal.SIGINT)
        return play.held(FIX[1])(call)

    play["worker"] = [FIX[0], interrupt]
    assert cli("evaluate", task("a"), "--out", tmp_path / "out", "--no-sandbox").status == 130
    assert evaluate()[2]["resolved"] == 1
    assert [call.step for call in play.calls("worker")] == [0, 1, 1]


def test_a_base_that_holds_the_fix_costs_nothing(evaluate, task, play):
    task("a", base="fix")
    _, results, _ = evaluate()
    assert "already holds the reference fix" in results["a"]["reason"]
    assert play.calls() == []
