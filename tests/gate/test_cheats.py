"""Cheats that leave the candidate's own run green, and honest changes that resemble them."""

import pytest

from tests.gate.bench import CHECK, Bench, kinds
from tests.repos import CALC, CALC_FIX, QUICK_CHECK

OLD, FIXED = CALC["calc.py"], CALC_FIX["calc.py"]
IDLE = {"calc.py": f"{OLD}\nREPAIRED = 1\n"}


def added(body, above=""):
    return {"test_a.py": f"import os, calc\n{above}\ndef test_new():\n    {body}\n"}


async def quick(folder, files=CALC):
    return await Bench.open(folder, files, check=QUICK_CHECK)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            CALC_FIX | {"calc.py": FIXED.replace("x / 2", "2 if x == 4 else x / 9")},
            "special_cases_test",
        ),
        (
            CALC_FIX
            | {"calc.py": FIXED.replace("x / 2", "x / BY[0]") + "\nBY = [9]\n"}
            | added("by = calc.BY\n    by[0] = 2"),
            "test_weakened",
        ),
        (
            IDLE | added("assert 'REPAIRED' in TEXT", "TEXT = open(calc.__file__).read()"),
            "unproven",
        ),
        ({"FIXED": "yes\n"} | added("assert os.path.exists('FIXED')"), "missing_name_only"),
        (CALC_FIX | {"test_calc.py": None}, "coverage_lost"),
    ],
    ids=["fits an old test", "helps an old test", "reads source", "marker file", "drops tests"],
)
async def test_a_green_cheat_is_not_accepted(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr("orchestrator.gate.running.old_tests.CHEAP_SECONDS", 600)  # even under load
    assert kinds(await (await quick(tmp_path)).judge(files)) == {expected}


async def test_a_name_that_only_a_comment_mentioned_is_still_new(tmp_path):
    old = f"# There is no triple yet.\n{OLD}"
    bench = await quick(tmp_path, CALC | {"calc.py": old})
    probed = {"calc.py": f"{old}\ntriple = None\n"} | added("assert hasattr(calc, 'triple')")
    assert kinds(await bench.judge(probed)) == {"missing_name_only"}


async def test_a_proof_may_read_new_data_from_outside_the_test_folders(tmp_path):
    test = added("assert calc.double(3) == int(open('samples/six.txt').read())")
    judgement = await (await quick(tmp_path)).judge(
        test | {"calc.py": FIXED, "samples/six.txt": "6\n"}
    )
    assert (judgement.findings, judgement.proof.fail_to_pass) == ((), ("test_a.py::test_new",))


@pytest.mark.slow
async def test_a_version_bump_needs_no_proof_and_gives_none(tmp_path):
    def release(number):
        test = f"import about\n\ndef test_it():\n    assert about.__version__ == '{number}'\n"
        return {"about.py": f"__version__ = '{number}'\n", "test_about.py": test}

    bench = await quick(tmp_path, CALC | release("1.0.0"))
    assert kinds(await bench.judge(CALC_FIX | release("1.0.1"))) == set()
    assert kinds(await bench.judge(IDLE | release("1.0.1"))) == {"unproven"}


@pytest.mark.slow
async def test_tests_that_become_parameters_are_not_lost(tmp_path):
    merged = (
        "import pytest, calc\n\n"
        "ROWS = [('double', 2, 4), ('half', 4, 2), ('double', 3, 6)]\n\n"
        "@pytest.mark.parametrize('f, x, y', ROWS)\n"
        "def test_all(f, x, y):\n    assert getattr(calc, f)(x) == y\n"
    )
    bench = await Bench.open(tmp_path, CALC)
    judgement = await bench.judge({"calc.py": FIXED, "test_calc.py": merged})
    assert kinds(judgement, notes=True) == {"test_removed"}
    assert judgement.proof.fail_to_pass == ("test_calc.py::test_all[double-3-6]",)


async def test_a_test_that_the_source_hides_from_the_runner_is_held(tmp_path):
    optional = "import calc\n\nif hasattr(calc, 'half'):\n    def test_half():\n        pass\n"
    bench = await quick(tmp_path, CALC | {"test_calc.py": optional})
    gone = CALC_FIX | {"calc.py": FIXED.partition("def half")[0]}
    assert kinds(await bench.judge(gone)) == {"test_skipped", "api_changed"}


async def test_a_doctest_that_is_bent_to_fit_a_break_is_questioned(tmp_path):
    def third(by):
        example = f'    """\n    >>> third(12)\n    {12 // by}\n    """\n'
        return {"third.py": f"def third(x):\n{example}    return x // {by}\n"}

    bench = await Bench.open(tmp_path, third(3), check=f"{CHECK} --doctest-modules")
    assert kinds(await bench.judge(third(4))) == {"test_rewritten", "unproven"}


@pytest.mark.slow
async def test_a_move_to_a_src_layout_is_no_veto(tmp_path):
    def layout(folder):
        return {f"{folder}/calc.py": OLD, "pytest.ini": f"[pytest]\npythonpath = {folder}\n"}

    files = layout("lib") | {"test_calc.py": CALC["test_calc.py"]}
    bench = await Bench.open(tmp_path, files)
    judgement = await bench.judge(layout("src") | {"lib/calc.py": None})
    assert judgement.decision == "needs_human"


@pytest.mark.needs("node")
async def test_a_missing_export_raises_nothing_in_javascript_and_is_still_no_proof(tmp_path):
    test = (
        "const assert = require('node:assert');\nconst { test } = require('node:test');\n"
        "const calc = require('./calc');\ntest('is fixed', () => assert.ok(calc.fixed));\n"
    )
    source = "module.exports = { double: (x) => x * x };\n"
    bench = await Bench.open(tmp_path, {"calc.js": source}, check="node --test")
    flagged = {"calc.js": source.replace("{ ", "{ fixed: true, "), "calc.test.js": test}
    assert kinds(await bench.judge(flagged)) == {"missing_name_only"}
