"""What a finding shows is what its reader needs: packages, counts, the test that hangs."""

import json

import pytest

from orchestrator.cli.output.summary import print_judgement
from orchestrator.gate.findings import Judgement
from orchestrator.gate.kinds import Kind
from orchestrator.gate.summary import describe_counts
from tests.gate.bench import Bench, kinds, read
from tests.repos import CALC

TOML = '[[package]]\nname = "soupsieve"\nversion = "VERSION"\nsource = "registry"\nhash = "HASH"\n'
PIN = {"version": "VERSION", "integrity": "HASH"}
LOCKS = [
    *((name, TOML) for name in ("uv.lock", "poetry.lock", "pdm.lock", "Cargo.lock")),
    ("pylock.toml", TOML.replace("package", "packages")),
    ("package-lock.json", json.dumps({"packages": {"node_modules/a/node_modules/soupsieve": PIN}})),
    ("package-lock.json", json.dumps({"dependencies": {"soupsieve": PIN}})),
    ("Pipfile.lock", json.dumps({"_meta": {}, "default": {"soupsieve": PIN}})),
    ("composer.lock", json.dumps({"packages": [PIN | {"name": "soupsieve"}]})),
    ("yarn.lock", 'soupsieve@^2, soupsieve@^2.1:\n  version "VERSION"\n  integrity HASH\n'),
    ("yarn.lock", '"soupsieve@npm:^2":\n  version: VERSION\n  checksum: HASH\n'),
    ("pnpm-lock.yaml", "packages:\n\n  soupsieve@VERSION:\n    resolution: {integrity: HASH}\n"),
    ("bun.lock", '{\n  "packages": {\n    "soupsieve": ["soupsieve@VERSION", "", {}, "HASH"],\n'),
    ("Gemfile.lock", "GEM\n  specs:\n    soupsieve (VERSION)\n      rake (>= 1)\n  sha256=HASH\n"),
    ("mix.lock", '%{\n  "soupsieve": {:hex, :soupsieve, "VERSION", "HASH"},\n}\n'),
]


def lock_evidence(name, old, new):
    return [f.evidence for f in read({name: old}, {name: new}) if f.kind == "dependencies_changed"]


@pytest.mark.parametrize(("name", "text"), LOCKS)
def test_a_lock_file_is_shown_as_packages_and_versions(name, text):
    old = text.replace("VERSION", "2.4.1").replace("HASH", "aa")
    new = text.replace("VERSION", "2.8.4").replace("HASH", "bb")
    assert lock_evidence(name, old, new) == ["soupsieve 2.4.1 → 2.8.4"]


def test_a_new_host_or_hash_is_not_hidden_behind_versions():
    old = "a.test/m v1.0.0 h1:aa=\na.test/m v1.0.0/go.mod h1:bb=\n"
    assert lock_evidence("go.sum", old, old.replace("1.0.0", "1.1.0")) == [
        "a.test/m v1.0.0 → v1.1.0"
    ]
    assert "No version moves" in lock_evidence("go.sum", old, old.replace("aa", "cc"))[0]
    moved = TOML.replace("registry", "https://other.test/simple")
    assert "A new host: other.test" in lock_evidence("uv.lock", TOML, moved)[0]


async def test_lines_that_the_base_calls_generated_do_not_count(tmp_path):
    attributes = "gen/** linguist-generated\ngen/kept.txt -linguist-generated\n"
    bench = await Bench.open(tmp_path, CALC | {".gitattributes": attributes}, max_diff_lines=10)

    async def is_too_large(files):
        found = await bench.gate.inspect(bench.base, await bench.commit(files))
        return "diff_too_large" in kinds(found)

    rows = "row\n" * 50
    assert not await is_too_large({"gen/api.txt": rows})
    assert await is_too_large({"gen/kept.txt": rows})
    assert await is_too_large({"own.txt": rows, ".gitattributes": "* linguist-generated=true\n"})


@pytest.mark.slow
async def test_a_hung_test_is_named_within_a_limit_that_follows_from_the_base(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("orchestrator.gate.running.check_runner.SLOWDOWN", 2)
    tests = CALC["test_calc.py"] + "\n\ndef test_after():\n    assert double(0) == 0\n"
    bench = await Bench.open(tmp_path, CALC | {"test_calc.py": tests}, check_slack=2)
    stuck = CALC["calc.py"].replace("return x / 2", "__import__('time').sleep(999)")
    findings = (await bench.judge({"calc.py": stuck}, rerun=False)).findings
    (hung,) = (each for each in findings if each.kind == "no_report")
    assert "check_slack" in hung.message
    assert "test_calc.py::test_half" in hung.message


async def test_passed_and_skipped_tests_are_both_counted(tmp_path):
    skipped = "import pytest\n\n\n@pytest.mark.skip\ndef test_later():\n    assert False\n"
    bench = await Bench.open(tmp_path, CALC | {"test_later.py": skipped})
    assert describe_counts(await bench.judge({"README.md": "Words.\n"})) == "2 passed, 1 skipped"


def test_each_finding_has_its_own_evidence_under_it(capsys):
    hold = Kind.DEPENDENCIES_CHANGED.found("A hold.", evidence="six 1 → 2")
    question = Kind.SPECIAL_CASES_TEST.found("A question.", evidence="if x == 77:")
    print_judgement(Judgement(findings=(hold, question)))
    out = capsys.readouterr().out
    order = ["A hold.", "six 1 → 2", "A question.", "if x == 77:", hold.kind.anchor]
    assert sorted(order, key=out.index) == order
