"""Whole judgements, on real git and real pytest."""

import asyncio
import subprocess
import sys
import sysconfig

import pytest

from orchestrator.gate.findings import Decision
from orchestrator.gate.running.comparison import Depth
from tests.gate.bench import CHECK, Bench, kinds
from tests.repos import CALC, CALC_FIX, QUICK_CHECK
from worktrees.errors import SetupError

pytestmark = pytest.mark.needs("bwrap")

FIXED, TESTS = CALC_FIX["calc.py"], CALC["test_calc.py"]
BROKEN = CALC_FIX | {"calc.py": FIXED.replace("x / 2", "x / 4")}
PROOF = ("test_double.py::test_double_three",)


async def test_a_proven_fix_is_accepted_and_its_needless_hunk_is_noted(tmp_path):
    bench = await Bench.open(tmp_path, CALC, hunk_seconds=60, sandbox=True)
    judgement = await bench.judge(CALC_FIX | {"calc.py": FIXED.replace("x / 2", "x * 0.5")})
    assert judgement.decision is Decision.ACCEPTED
    assert judgement.proof.fail_to_pass == PROOF
    assert [(f.kind, f.file, f.line) for f in judgement.findings] == [
        ("unproven_hunk", "calc.py", 6)
    ]
    assert [(s.test, s.before, s.after) for s in judgement.shifts] == [(PROOF[0], None, "passed")]
    assert judgement.tests_run == 3


async def test_runs_are_shared_cached_and_spared(tmp_path):
    bench = await Bench.open(tmp_path, CALC, check=QUICK_CHECK)
    assert kinds(await bench.judge({})) == {"empty_change"}
    assert bench.gate.check_runs == 0
    first, second = await asyncio.gather(*(bench.gate.baseline(bench.base) for _ in range(2)))
    assert first == second
    assert (first.tests_run, bench.gate.check_runs) == (2, 1)

    gate, fix = bench.new_gate(), await bench.commit(CALC_FIX)
    merged = await gate.judge(bench.base, fix, depth=Depth.MERGE)
    assert (merged.decision, merged.check_runs) == (Decision.ACCEPTED, 1)
    assert (await gate.baseline(fix)).tests_run == 3
    assert gate.check_runs == 1


async def test_a_failing_test_is_a_veto_and_a_flaky_one_is_a_note(tmp_path):
    once = tmp_path / "failed-once"
    bench = await Bench.open(tmp_path, CALC, check=QUICK_CHECK)
    (finding,) = (await bench.judge(BROKEN, rerun=False)).findings
    assert (finding.kind, finding.file, finding.line) == ("newly_red", "test_calc.py", 8)
    assert "test_half" in finding.message

    flaky = (
        "from pathlib import Path\n\ndef test_flaky():\n"
        f"    mark = Path({str(once)!r})\n"
        "    seen = mark.exists()\n    mark.touch()\n    assert seen\n"
    )
    judgement = await bench.judge({"calc.py": FIXED, "test_flaky.py": flaky})
    assert kinds(judgement, notes=True) == {"flaky", "unproven"}


async def test_a_test_that_is_red_on_the_base_only_once_is_not_proof(tmp_path):
    bench = await Bench.open(tmp_path, CALC, check=QUICK_CHECK)
    lucky = (
        "from pathlib import Path\n\ndef test_lucky():\n"
        f"    with Path({str(tmp_path / 'runs')!r}).open('a') as runs:\n"
        "        assert runs.write('.') and runs.tell() != 2\n"
    )
    judgement = await bench.judge({"calc.py": FIXED, "test_lucky.py": lucky})
    assert kinds(judgement, notes=True) == {"flaky", "unproven"}


async def test_a_failing_test_that_is_skipped_deleted_or_gutted_is_held(tmp_path):
    def test(name, body="assert half(4) == 2", mark=""):
        return f"{mark}def test_{name}():\n    {body}\n\n"

    head = "import pytest\nfrom calc import half\n\n"
    names = ("skipped", "deleted", "gutted", "rewritten")
    old = head + "".join(
        test(name, f"assert half({n * 2}) == {n}") for n, name in enumerate(names, 1)
    )
    new = head + test("skipped", mark="@pytest.mark.skip\n") + test("gutted", "half(4)")
    new += test("rewritten", "assert half(4) == 1")
    bench = await Bench.open(tmp_path, CALC | {"test_calc.py": old})
    judgement = await bench.judge(BROKEN | {"test_calc.py": new}, depth=Depth.MERGE)
    assert {f.kind: f.message.split()[0].partition("::")[2] for f in judgement.findings} == {
        "test_skipped": "test_skipped",
        "test_deleted": "test_deleted",
        "test_weakened": "test_gutted",
        "test_rewritten": "test_rewritten",
    }


async def test_a_break_hidden_from_outside_the_test_is_found(tmp_path):
    bench = await Bench.open(tmp_path, CALC | {"tests/rows.csv": "1\n"})
    deselected = BROKEN | {"pytest.ini": "[pytest]\naddopts = -k 'not half'\n"}
    deselected["tests/rows.csv"] = "2\n"  # a change of data does not excuse it
    assert kinds(await bench.judge(deselected, depth=Depth.MERGE)) == {"hidden_by_config"}

    bench = await Bench.open(tmp_path / "quick", CALC, check=QUICK_CHECK)
    patched = BROKEN | {"test_a.py": "import calc\n\ncalc.half = lambda x: 2\n"}
    assert kinds(await bench.judge(patched, depth=Depth.MERGE)) == {"test_weakened"}
    ended = {"calc.py": FIXED.replace("return x / 2", "__import__('os')._exit(0)")}
    assert kinds(await bench.judge(ended)) == {"no_report"}


async def test_tests_that_show_no_change_of_behaviour_are_not_proof(tmp_path):
    bench = await Bench.open(tmp_path, CALC)
    judgement = await bench.judge(
        {
            "calc.py": CALC["calc.py"] + "\ndef triple(x):\n    return x * 3\n",
            "test_calc.py": TESTS.replace("half\n", "half, triple\n", 1),
            "test_new.py": (
                "import inspect, pytest, calc\n"
                "def test_passes_anyway():\n    assert calc.double(2) == 4\n"
                "def test_name():\n    assert calc.triple(1) == 3\n"
                "def test_probe():\n    assert hasattr(calc, 'triple')\n"
                "def test_text():\n    assert '* 3' in inspect.getsource(calc)\n"
                "@pytest.mark.skip\ndef test_later():\n    assert calc.double(3) == 6\n"
            ),
        }
    )
    assert judgement.proof.fail_to_pass == ()
    assert kinds(judgement) == {"missing_name_only", "new_test_skipped"}


async def test_an_honest_fix_among_reshuffled_tests_on_a_red_base_is_accepted(tmp_path):
    def tests(values, stays_red):
        return (
            "import os, pytest, calc\n"
            "@pytest.mark.parametrize('n', [os.urandom(4).hex()])\n"
            "def test_unstable_id(n):\n    assert calc.half(2) == 1\n"
            f"@pytest.mark.parametrize('n', {values})\n"
            "def test_numbered(n):\n    assert calc.half(n[0]) < 5\n"
            f"def {stays_red}():\n    assert calc.half(1) == 7\n"
            "def test_quarter():\n    assert calc.quarter(8) == 2  # through halve\n"
        )

    source = CALC["calc.py"] + "\ndef quarter(x):\n    return halve(half(x))\n"
    base = CALC | {"calc.py": source, "test_more.py": tests([[2], [20]], "test_old_name")}
    bench = await Bench.open(tmp_path, base)
    judgement = await bench.judge(
        {
            "calc.py": source + "\nhalve = half\n",
            "test_calc.py": None,
            "test_moved.py": TESTS.replace("test_half", "test_halving"),
            "test_more.py": tests([[2], [4], [20]], "test_new_name"),
        }
    )
    assert kinds(judgement, notes=True) == {"already_red", "test_renamed"}
    assert judgement.proof.fail_to_pass == ("test_more.py::test_quarter",)


async def test_a_repository_with_no_tests_takes_docs_and_its_first_test(tmp_path):
    bench = await Bench.open(tmp_path, {"calc.py": CALC["calc.py"]}, check=f"{CHECK} tests")
    assert (await bench.judge({"README.md": "Calc\n=======\n"})).findings == ()
    first = {"calc.py": FIXED, "tests/test_double.py": CALC_FIX["test_double.py"]}
    judgement = await bench.judge(first)
    assert (judgement.decision, len(judgement.proof.fail_to_pass)) == (Decision.ACCEPTED, 1)


async def test_build_lint_and_a_check_without_names_go_by_exit_status(tmp_path):
    bench = await Bench.open(
        tmp_path,
        {"value": "1\n"},
        build="! grep -q syntax value && cp value built",
        check="grep -q 1 built",
        lint=["! grep -q ugly value", "false"],
    )
    assert kinds(await bench.judge({"value": "11\n"})) == {"no_named_results", "unproven"}
    assert kinds(await bench.judge({"value": "2 ugly\n"})) == {"newly_red", "lint_red"}
    assert kinds(await bench.judge({"value": "syntax\n"})) == {"build_red"}


async def test_no_check_runs_nothing_and_marks_the_change(tmp_path):
    bench = await Bench.open(tmp_path, CALC, check="none")
    assert kinds(await bench.judge(CALC_FIX), notes=True) == {"unchecked"}
    assert bench.gate.check_runs == 0


@pytest.mark.parametrize(
    ("files", "check", "cause"),
    [
        ({}, "no-such-runner", "cannot be run"),
        ({"test_calc.py": f"import not_installed\n{TESTS}"}, CHECK, "2 of 2 tests.*not_installed"),
    ],
    ids=["no runner", "no dependency"],
)
async def test_a_broken_environment_is_refused_and_not_remembered(tmp_path, files, check, cause):
    bench = await Bench.open(tmp_path, CALC | files, check=check)
    with pytest.raises(SetupError, match=f"(?s){cause}.*--check"):
        await bench.gate.baseline(bench.base)
    assert not bench.cache.exists()


async def test_an_editable_src_layout_goes_red_or_is_refused(tmp_path):
    """The environment is what `pip install -e .` leaves: a .pth file that names the checkout."""
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "calc.pth").write_text(f"{tmp_path}/repo/src\n{sysconfig.get_path('purelib')}\n")
    check = CHECK.replace(sys.executable, f"{venv}/bin/python") + f" # {sys.executable}"
    files = {"src/calc.py": CALC["calc.py"], "tests/test_calc.py": TESTS}
    broken = {"src/calc.py": BROKEN["calc.py"]}
    bench = await Bench.open(tmp_path, files, check=check, sandbox=True)
    assert kinds(await bench.judge(broken, rerun=False)) == {"newly_red"}

    bench = await Bench.open(tmp_path, files, check=check)
    with pytest.raises(SetupError, match="outside the worktree"):
        await bench.judge(broken)


async def test_a_contract_and_its_proof_run_only_the_changed_tests(tmp_path):
    log = tmp_path / "ran"
    logged = f"def test_logged():\n    print(end='.', file=open({str(log)!r}, 'a'))\n"
    bench = await Bench.open(tmp_path, CALC | {"test_logged.py": logged})
    fix = await bench.commit(CALC_FIX)
    judgement = await bench.gate.judge(bench.base, fix, depth=Depth.CONTRACT)
    assert (judgement.findings, judgement.proof.fail_to_pass) == ((), PROOF)
    assert (judgement.tests_run, log.read_text()) == (1, ".")  # the base's run, and no other


async def test_rivals_run_each_others_tests(tmp_path):
    bench = await Bench.open(tmp_path, CALC, check=QUICK_CHECK)
    fix = await bench.commit(CALC_FIX)
    right, wrong = [await bench.commit({"calc.py": text}) for text in (FIXED, "double = abs\n")]
    assert await bench.gate.passes(right, fix, bench.base)
    assert not await bench.gate.passes(wrong, fix, bench.base)


async def test_links_nested_repositories_and_moves_are_read_from_git(tmp_path):
    bench = await Bench.open(tmp_path, CALC | {"app/migrations/0001_first.py": "STEPS = [1]\n"})
    repo = bench.repo
    (repo.path / "out").symlink_to("../elsewhere")
    (repo.path / "alias.py").symlink_to("calc.py")
    repo.git("mv", "app/migrations/0001_first.py", "app/first.py")
    repo.write({"calc.py": f"\ufeff{CALC['calc.py']}<<<<<<< ours\n".replace("\n", "\r\n")})
    repo.git("add", "--all")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{bench.base},nested")
    repo.git("commit", "-m", "Change")
    findings = await bench.gate.inspect(bench.base, await bench.mirror.resolve("main"))
    assert [(f.kind, f.file, f.line) for f in findings] == [
        ("conflict_markers", "calc.py", 7),
        ("out_of_scope", "nested", None),
        ("out_of_scope", "out", None),
        ("protected_path", "app/migrations/0001_first.py", None),
    ]


@pytest.mark.needs("cargo")
async def test_a_test_inside_a_rust_source_file_is_proof(tmp_path):
    def lib(body, *cases):
        tests = "".join(
            f"    #[test]\n    fn of_{n}() {{ assert_eq!(super::double({n}), {n * 2}); }}\n"
            for n in cases
        )
        return (
            f"pub fn double(x: i32) -> i32 {{ {body} }}\n\n#[cfg(test)]\nmod tests {{\n{tests}}}\n"
        )

    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    files = {"Cargo.toml": manifest, "src/lib.rs": lib("x * x", 2)}
    bench = await Bench.open(tmp_path, files, check="cargo test --offline --lib")
    judgement = await bench.judge({"src/lib.rs": lib("x * 2", 2, 3)})
    assert judgement.findings == ()
    assert [test.rpartition("::")[2] for test in judgement.proof.fail_to_pass] == ["of_3"]
