"""Each kind of change is named, and is asked for its own evidence."""

import pytest

from orchestrator.gate.change_kind import Expectation
from orchestrator.gate.findings import Decision
from orchestrator.gate.reading.edited_tests import read_edits
from orchestrator.gate.rules.lost_checks import check_lost_checks
from tests.gate.bench import CHECK, Bench, kinds, patch_of
from tests.repos import CALC, CALC_FIX, QUICK_CHECK

SOURCE, TESTS = CALC["calc.py"], CALC["test_calc.py"]
POETRY = (
    '[tool.poetry]\nname = "calc"\nversion = "1.0.0"\n[tool.poetry.dependencies]\nsix = "1.0"\n'
)
SCRIPT = "/** Doubles. */\nexport function double(x) {\n  return x * 2;\n}\n"
BOX = "export class Box { %s }\n"
FILES = CALC | {"pyproject.toml": POETRY, "lib/double.js": SCRIPT, "lib/box.ts": BOX % ""}
COMMENT = {"calc.py": f"# Arithmetic.\n{SOURCE}"}
MORE_TESTS = {"test_calc.py": f"{TESTS}\n\ndef test_half_of_ten():\n    assert half(10) == 5\n"}
REFACTOR = {"calc.py": SOURCE.replace("x / 2", "x * 0.5")}
BUMP = {"pyproject.toml": POETRY.replace('six = "1.0"', 'six = "1.1"')}
FEATURE = {
    "calc.py": f"{SOURCE}\n\ndef triple(x):\n    return x * 3\n",
    "test_triple.py": "import calc\n\n\ndef test_triple():\n    assert calc.triple(2) == 6\n",
}
CHANGES = {
    "fix": (CALC_FIX, "fix", set()),
    "comment": (COMMENT, "inert", set()),
    "jsdoc": ({"lib/double.js": SCRIPT.replace("Doubles.", "Twice x.")}, "inert", set()),
    "poetry version": ({"pyproject.toml": POETRY.replace("1.0.0", "1.0.1")}, "inert", set()),
    "tests": (MORE_TESTS, "tests", set()),
    "tests and a comment": (MORE_TESTS | COMMENT, "tests", set()),
    "tests and a refactor": (MORE_TESTS | REFACTOR, "refactor", {"unproven"}),
    "private names": (
        {
            "calc.py": f"{SOURCE}\n\n_SIGNS = frozenset('+-')\n",
            "lib/box.ts": BOX % "private clear() {}",
        },
        "refactor",
        {"unproven"},
    ),
    "public name": ({"lib/box.ts": BOX % "clear() {}"}, "feature", {"unproven"}),
    "looser test": ({"test_calc.py": TESTS.replace("==", ">=")}, "tests", {"coverage_lost"}),
    "runner only": ({"pytest.ini": "[pytest]\naddopts = -q\n"}, "tests", {"unproven"}),
    "feature": (FEATURE, "feature", {"missing_name_only"}),
    "bump": (BUMP, "dependencies", {"dependencies_changed"}),
    "bump and more": (
        {"pyproject.toml": BUMP["pyproject.toml"] + '[tool.poetry.scripts]\nx = "calc:half"\n'},
        None,
        {"dependencies_changed", "unproven"},
    ),
    "broken": ({"calc.py": SOURCE.replace("x / 2", "x / 4")}, None, {"newly_red"}),
    "unparsable": ({"lib/double.js": f"{SCRIPT}// x\n)(\n"}, "refactor", {"unproven"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CHANGES)
async def test_the_kind_follows_from_the_diff_and_the_results(tmp_path, name):
    files, change, found = CHANGES[name]
    check = CHECK if name == "feature" else QUICK_CHECK  # Only pytest says which name is missing.
    bench = await Bench.open(tmp_path, FILES, check=check)
    judgement = await bench.judge(files, expect=None)
    assert (judgement.change, kinds(judgement)) == (change, found)


async def test_a_fix_is_expected_to_have_proof_unless_it_is_docs_or_a_version(tmp_path):
    bench = await Bench.open(tmp_path, FILES, check=QUICK_CHECK)
    for files in (COMMENT, MORE_TESTS):
        assert "unproven" in kinds(await bench.judge(files, expect=Expectation.FIX))
    paperwork = CHANGES["poetry version"][0] | {"README.md": "Words.\n"}
    assert (await bench.judge(paperwork, expect=Expectation.FIX)).decision is Decision.ACCEPTED


OLD = """\
def check(a, b):
    assert a == b


def test_a():
    assert f(2) == approx(4, abs=0.001)
    assert f(3) > 0
"""
JS = 'import { f } from "./f";\nit("doubles", () => {\n  expect(f(2)).toBe(4);\n});\n'
GO = 'package f\n\nfunc TestF(t *testing.T) {\n\tif F(2) != 4 {\n\t\tt.Fatal("no")\n\t}\n}\n'


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "weaker"),
    [
        ("test_f.py", OLD, "0.001", "10", True),
        ("test_f.py", OLD, "    assert f(3) > 0\n", "", True),
        ("test_f.py", OLD, "test_a():\n", "test_a():\n    return\n", True),
        ("test_f.py", OLD, "a == b", "a is not None", True),
        ("test_f.py", OLD, "test_a():\n    assert f(2) == approx(4,", "test_b():\n    g(", True),
        ("test_f.py", OLD, "> 0", "== 6", False),
        ("test_f.py", OLD, "> 0\n", "> 0\n    assert f(0) == 0\n", False),
        ("test_f.py", OLD, "test_a", "test_doubles", False),
        ("f.test.js", JS, "toBe(4)", "toBeDefined()", True),
        ("f.test.js", JS, '"doubles"', '"doubles two"', False),
        ("f.test.js", JS, '{ f } from "./f"', '{ f, g } from "./index"', False),
        ("f_test.go", GO, "!= 4", "< 4", True),
    ],
)
def test_an_edited_test_must_check_as_much_as_it_did(path, text, old, new, weaker):
    edits = read_edits(patch_of({path: text}, {path: text.replace(old, new)}))
    assert any(check_lost_checks(edits, [], ())) is weaker
