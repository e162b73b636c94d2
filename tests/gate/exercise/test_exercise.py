"""The gate measures coverage and mutants with real runners, and weighs them by kind of change."""

import shutil
from pathlib import Path

import pytest

from orchestrator.gate.exercise.stage import examine
from orchestrator.gate.findings import Decision
from orchestrator.gate.summary import describe_exercise
from tests.gate.bench import CHECK, Bench, kinds

SOURCE = "def size(x):\n    if x < 0:\n        return -x\n    return x\n"
TESTS = (
    "from sums import size\n\n\n"
    "def test_size():\n    assert size(-2) == 2\n    assert size(3) == 3\n"
)
BASE = {"sums.py": SOURCE, "test_sums.py": TESTS}
TOTAL = (
    "\n\ndef total(items):\n    found, left = 0, list(items)\n    while left:\n"
    "        found += left[0]\n        left.pop(0)\n    return found\n"
)
SLOW_MACHINE = 600


def new_test(body, name="total"):
    return {"test_new.py": f"from sums import {name}\n\n\ndef test_new():\n    {body}\n"}


async def opened(folder, files=BASE, **project):
    return await Bench.open(folder, files, hunk_seconds=SLOW_MACHINE, **project)


def counts(judgement):
    lines, mutants = judgement.coverage, judgement.mutants
    return lines and (lines.run, lines.changed), mutants and (mutants.killed, mutants.tried)


async def test_a_feature_is_proven_by_tests_that_kill_its_mutants_in_one_run(tmp_path):
    bench = await opened(tmp_path)
    change = {"sums.py": SOURCE + TOTAL} | new_test("assert total([1, 2]) == 3")
    judgement = await bench.judge(change)
    assert (judgement.change, judgement.decision) == ("feature", Decision.ACCEPTED)
    assert judgement.proof.fail_to_pass == ("test_new.py::test_new",)
    assert describe_exercise(judgement) == {
        "Coverage": "5 of 5 changed lines ran",
        "Mutants": "4 of 4 killed",  # one of them loops for ever
        "Not tried": "behaviour: varied calls run only in the sandbox",
    }
    assert judgement.check_runs <= 5


async def test_a_loop_that_is_only_given_nothing_is_untested(tmp_path):
    total = "\n\ndef total(x):\n    n = len(x) + 1\n    for y in x:\n        n *= y\n    return n\n"
    change = {"sums.py": SOURCE + total} | new_test("assert total([]) == 1")
    assert kinds(await (await opened(tmp_path)).judge(change)) == {"untested_code"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "test", "found"),
    [
        (SOURCE + "\n\ndef total():\n    return 3\n", "assert total() == 3", set()),
        (
            SOURCE + "\n\ndef total(x):\n    a = x + 1\n    b = x + 2\n    return a * b * 0\n",
            "assert total(1) == 0",
            {"weak_test"},
        ),
        (
            SOURCE.replace("-x", "0 - x") + "\n\ndef total(x):\n    return x + 1\n",
            "assert total(1) == 2",
            set(),
        ),
        (SOURCE + TOTAL, "assert isinstance(total([1]), int)", set()),
    ],
    ids=["a constant", "mutants live", "an old function rides along", "only a type"],
)
async def test_a_feature_without_evidence_stays_a_question(tmp_path, source, test, found):
    judgement = await (await opened(tmp_path)).judge({"sums.py": source} | new_test(test))
    assert kinds(judgement) == {"missing_name_only", *found}
    assert not judgement.proof.fail_to_pass


@pytest.mark.slow
async def test_code_that_no_test_runs_is_a_question_beside_a_proof(tmp_path):
    bench = await opened(tmp_path)
    fixed = SOURCE.replace("    return x\n", "    return x or 1\n")
    judgement = await bench.judge(
        {"sums.py": fixed + TOTAL} | new_test("assert size(0) == 1", "size")
    )
    assert (judgement.change, kinds(judgement)) == ("fix", {"untested_code"})
    assert "sums.py:8, 9, 10, 11, 12, in `total`" in judgement.findings[0].message
    assert counts(judgement)[0] == (1, 6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "asked"),
    [
        ("return 5", "return 50", True),
        ("return size(x)", "return size(x or 0)", False),
        ("return x + 1", "return 1 + x", False),
    ],
    ids=["nothing speaks for it", "it follows the fix", "an old test watches it"],
)
async def test_another_function_may_not_ride_along_with_a_fix(tmp_path, old, new, asked):
    others = "def cap():\n    return 5\n\n\ndef far(x):\n    return size(x)\n\n\n"
    others += "def up(x):\n    return x + 1\n\n\n"
    tests = TESTS + "\n\ndef test_up():\n    assert __import__('sums').up(1) == 2\n"
    bench = await opened(tmp_path, {"sums.py": others + SOURCE, "test_sums.py": tests})
    fixed = others.replace(old, new) + SOURCE.replace("    return x\n", "    return x or 1\n")
    judgement = await bench.judge({"sums.py": fixed} | new_test("assert size(0) == 1", "size"))
    assert kinds(judgement) == ({"untested_code"} if asked else set())


@pytest.mark.slow
async def test_a_refactor_passes_if_it_behaves_alike_and_every_branch_is_taken(
    tmp_path, monkeypatch
):
    async def examine_and_find_alike(results, *rest, **options):
        await examine(results, *rest, **options)
        results.alike = True

    monkeypatch.setattr("orchestrator.gate.gate.examine", examine_and_find_alike)
    bench = await opened(tmp_path)
    covered = await bench.judge({"sums.py": SOURCE.replace("-x", "0 - x")}, expect=None)
    assert (covered.change, covered.decision) == ("refactor", Decision.ACCEPTED)
    source = SOURCE.replace("    return x\n", "    return x if x < 99 else 0\n")
    judgement = await bench.judge({"sums.py": source}, expect=None)
    assert kinds(judgement, notes=True) >= {"unproven", "untested_line"}
    assert counts(judgement) == ((1, 1), (1, 1))


async def test_unittest_is_traced_by_test_and_its_mutants_run_cold(tmp_path):
    case = "import unittest\nimport sums\n\n\nclass T(unittest.TestCase):\n    def test_{}(self):\n"
    files = {"sums.py": SOURCE, "test_sums.py": case.format("a") + "        assert sums.size(1)\n"}
    bench = await opened(tmp_path, files, check=CHECK.replace("pytest", "unittest").split(" -q")[0])
    test = case.format("b") + "        self.assertEqual(sums.up(1), 2)\n"
    added = {"sums.py": SOURCE + "\n\ndef up(x):\n    return x + 1\n", "test_new.py": test}
    judgement = await bench.judge(added)
    assert judgement.proof.fail_to_pass == ("test_new.py::T::test_b",)
    assert counts(judgement) == ((1, 1), (1, 1))


SCRIPT = "exports.one = () => 1;\n"
UP = "exports.up = (x) => {\n  if (x > 9) return x;\n  return x + 1;\n};\n"
GO = "package sums\n\nfunc One() int { return 1 }\n"
GO_TEST = 'package sums\n\nimport "testing"\n\n'
GO_TEST += "func Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Fatal()\n\t}\n}\n"
RUST = "pub fn one() -> i32 { 1 }\n"
RUST_TEST = "#[test]\nfn %s() {\n    assert_eq!(sums::%s);\n}\n"


def scripts(head, suffix="js", old=SCRIPT, new=UP):
    test = head + 'test("t", () => {\n  assert.equal(sums.%s);\n});\n'
    source, tests = f"sums.{suffix}", f"test/%s.test.{suffix}"
    base = {"package.json": "{}", source: old, tests % "a": test % "one(), 1"}
    return base, {source: old + new, tests % "b": test % "up(1), 2"}


def needing(program, *values):
    return pytest.param(*values, marks=pytest.mark.needs(program), id=program)


REQUIRES = 'const assert = require("assert");\nconst sums = require("../sums");\n'
IMPORTS = 'import assert from "assert";\n'
IMPORTS += 'import * as sums from "../sums.%s";\nimport { test } from "%s";\n'
EXPORTS = [text.replace("exports.", "export const ") for text in (SCRIPT, UP)]


def tape_scripts():
    """As a library, which learns of its first test only after the source has loaded."""
    tape = Path(shutil.which("tape") or "/no/tape").resolve().parents[1]
    test = f'import test from "{tape}/index.js";\nimport * as sums from "../sums.js";\n'
    test += 'test("one", (t) => {\n  t.equal(sums.one(), 1);\n  t.end();\n});\n'
    more = 'test("up", (t) => {\n  t.equal(sums.up(1), 2);\n  t.end();\n});\n'
    base = {"package.json": '{"type": "module"}', "sums.js": EXPORTS[0], "test/all.js": test}
    return base, {"sums.js": "".join(EXPORTS), "test/all.js": test + more}


@pytest.mark.parametrize(
    ("check", "base", "change", "expected"),
    [
        needing(
            "node",
            "node --test",
            *scripts(IMPORTS % ("mjs", "node:test"), "mjs", *EXPORTS),
            ((3, 3), (2, 2)),
        ),
        needing("tape", "node test/all.js", *tape_scripts(), ((3, 3), (2, 2))),
        needing("jest", "jest", *scripts(REQUIRES), ((3, 3), (2, 2))),
        needing("mocha", "mocha", *scripts(REQUIRES + "const test = it;\n"), ((3, 3), (2, 2))),
        needing(
            "vitest",
            "vitest run",
            *scripts(
                IMPORTS % ("ts", "vitest"),
                "ts",
                EXPORTS[0],
                EXPORTS[1].replace("(x)", "(x: number)"),
            ),
            ((3, 3), (2, 2)),
        ),
        needing(
            "go",
            "go test ./...",
            {
                "go.mod": "module sums\n\ngo 1.20\n",
                "sums.go": GO,
                "a_test.go": GO_TEST % ("A", "One() != 1"),
            },
            {
                "sums.go": GO
                + "\nfunc Up(x int) int {\n\tif x > 9 {\n\t\treturn x\n\t}\n\treturn x + 1\n}\n",
                "b_test.go": GO_TEST % ("B", "Up(1) != 2"),
            },
            ((2, 3), (2, 2)),
        ),
        needing(
            "cargo",
            "cargo test --offline --tests",
            {
                "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n',
                "src/lib.rs": RUST,
                "tests/a.rs": RUST_TEST % ("a", "one(), 1"),
            },
            {
                "src/lib.rs": RUST + "pub fn up(x: i32) -> i32 {\n    x + 1\n}\n",
                "tests/b.rs": RUST_TEST % ("b", "up(1), 2"),
            },
            (None, (1, 1)),
        ),
    ],
)
async def test_a_feature_is_proven_in_other_languages(tmp_path, check, base, change, expected):
    judgement = await (await opened(tmp_path, base, check=check)).judge(change)
    assert (kinds(judgement), counts(judgement)) == (set(), expected)
    *others, last = judgement.unmeasured
    assert bool(others) == (judgement.coverage is None)
    assert last.startswith("behaviour: ")


@pytest.mark.needs("mocha")
async def test_a_test_that_fails_only_on_the_counters_does_not_count_against_the_change(tmp_path):
    base, change = scripts(REQUIRES + "const test = it;\n")
    change["test/b.test.js"] += 'it("is short", () => assert(`${sums.up}`.length < 60));\n'
    judgement = await (await opened(tmp_path, base, check="mocha")).judge(change)
    assert kinds(judgement, notes=True).isdisjoint({"newly_red", "flaky"})
    assert judgement.coverage is None
    assert judgement.unmeasured[0] == "coverage of sums.js: the tests failed while they were traced"


@pytest.mark.slow
async def test_mutants_that_there_was_no_time_for_prove_nothing(tmp_path):
    bench = await Bench.open(tmp_path, BASE, hunk_seconds=1e-6)
    judgement = await bench.judge({"sums.py": SOURCE + TOTAL} | new_test("assert total([1]) == 1"))
    assert (kinds(judgement), judgement.mutants) == ({"missing_name_only"}, None)
    assert judgement.unmeasured[0].startswith("4 mutants: out of time")


@pytest.mark.slow
async def test_mutants_reach_frozen_functions_and_a_slow_fixture_is_no_hang(tmp_path):
    conftest = (
        "import gc, time, pytest\n\n\ndef pytest_collection_finish():\n    gc.freeze()\n\n\n"
        "@pytest.fixture(scope='session', autouse=True)\ndef slow():\n"
        "    end = time.process_time() + 0.6\n    while time.process_time() < end:\n        pass\n"
    )
    bench = await opened(tmp_path, {**BASE, "conftest.py": conftest, "test_a.py": TESTS})
    source = SOURCE + "\n\ndef total(x):\n    unused = x + 1\n    return x + 2\n"
    judgement = await bench.judge({"sums.py": source} | new_test("assert total(1) == 3"))
    assert [each.line for each in judgement.live_mutants] == [8]
    assert counts(judgement)[1] == (1, 2)
