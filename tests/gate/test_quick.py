"""A quick judgement leaves out only the tests that cannot notice the change."""

import sys

import pytest

from orchestrator.gate.findings import Decision, QuickRun
from orchestrator.gate.quick.changed_code import CannotKnow, changed_places
from orchestrator.gate.quick.choice import choose
from orchestrator.gate.quick.maps import mapped
from orchestrator.gate.reading.edited_tests import read_edits
from orchestrator.gate.reading.mentions import Mentions
from orchestrator.gate.reading.patch import load
from orchestrator.gate.running.check_runner import Version
from orchestrator.gate.running.comparison import Depth
from orchestrator.gate.summary import describe_exercise
from tests.gate.bench import Bench, kinds
from tests.repos import CALC, CALC_FIX
from worktrees.project import Project

NAMES = "plain at_import late session module closing cached memo lazy wrapped child unused"
LEAVES = "".join(f"def {name}():\n    return '{name}'\n\n\n" for name in NAMES.split())
PROJECT = {
    "README.md": "Read me.\n",
    "NOTES.md": "Nobody reads this.\n",
    "table.json": "{}\n",
    "leaves.py": f"from os import sep\n\n\n{LEAVES}AT_IMPORT = at_import()\n",
    "late.py": "import leaves\n\nLATE = leaves.late()\n",
    "pack/user.py": "from . import first\n",
    "pack/plugin.py": "",
    "script.py": "def main():\n    return 'script'\n\n\nprint(main())\n",
    "keep.py": """import functools
import leaves

_TABLE = {}

@functools.cache
def by_decorator():
    return leaves.cached()

def by_hand():
    if "a" not in _TABLE:
        _TABLE["a"] = leaves.memo()
    return _TABLE["a"]

class Lazy:
    _value = None
    def value(self):
        if self._value is None:
            self._value = leaves.lazy()
        return self._value

def counted(function):
    calls = []
    def wrapper():
        calls.append(1)
        return function()
    return wrapper

through = counted(leaves.wrapped)
""",
    "conftest.py": """'pytest puts its own imports below this.'
import pytest, leaves

@pytest.fixture(scope="session")
def shared():
    return leaves.session()
""",
    "test_a.py": """import subprocess, sys
import keep, leaves

def test_plain(): assert leaves.plain()
def test_late(): import late
def test_session(shared): assert shared
def test_direct_then_cached(): assert leaves.cached() == keep.by_decorator()
def test_kept(): assert keep.by_hand() and keep.Lazy().value()
def test_wrapped(): assert keep.through()
def test_readme(): assert open("README.md").read()
def test_child(): subprocess.run([sys.executable, "-c", "import leaves; leaves.child()"])
""",
    "test_b.py": """import pytest, leaves

@pytest.fixture(scope="module")
def local():
    yield leaves.module()
    leaves.closing()

def test_first(local): assert local
def test_last(): assert 1

class TestBase:
    def test_inherited(self): assert 2
""",
    "test_c.py": "import test_b\n\nclass TestChild(test_b.TestBase): pass\n",
}
ALL_OF_B = {"first", "last", "inherited"}


def edit(path, old, new):
    assert old in PROJECT[path]
    return {path: PROJECT[path].replace(old, new)}


def alter(name, new="None"):
    return edit("leaves.py", f"'{name}'", new)


def with_helper(definition, call):
    text = alter("plain", call)["leaves.py"]
    return {"leaves.py": text.replace("from os import sep\n", definition)}


CHOICES = [
    (alter("plain"), {"plain"}),
    (alter("wrapped"), {"wrapped"}),
    (alter("unused"), {"plain"}),
    (alter("module"), ALL_OF_B),
    (alter("closing"), ALL_OF_B),
    (with_helper("from os import sep, name\nimport re\ndef _f():\n    pass\n", "_f()"), {"plain"}),
    ({"README.md": ""}, {"readme"}),
    ({"NOTES.md": ""}, set()),
    (edit("test_a.py", "assert shared", "assert shared, 1"), {"session"}),
    (edit("test_b.py", "assert 2", "assert 3"), {"inherited", "Child"}),
    (edit("test_b.py", "yield leaves", "yield not leaves"), {*ALL_OF_B, "Child"}),
    (alter("at_import"), "leaves.py::at_import is reached at import"),
    (alter("late"), "leaves.py::late is reached at import"),
    (alter("session"), "by a fixture that test files share"),
    *((alter(name), f"{name} is reached through a cache") for name in ("cached", "memo", "lazy")),
    (alter("child"), "in a subprocess"),
    (edit("script.py", "'script'", "1"), "no test was seen to import script.py"),
    (edit("leaves.py", "def plain()", "def plain(a=1)"), "code that runs at import"),
    (edit("leaves.py", "from os import sep", ""), "code that runs at import"),
    (with_helper("from os import sep\nimport late\n", "1"), "code that runs at import"),
    (edit("pack/user.py", "first", "first, plugin"), "code that runs at import"),
    (edit("keep.py", "    _value = None", "    def __len__(self): ...\n    _value = None"), "at"),
    (edit("keep.py", "def by_hand():", "def by_hand():\n    '>>> 1'"), "a docstring that is run"),
    (edit("conftest.py", "return", "yield"), "conftest.py is shared between tests"),
    (alter("plain", "("), "cannot be parsed"),
    ({"table.json": "[]"}, "table.json is data or configuration"),
    ({"pytest.ini": "[pytest]\n"}, "configures the tests"),
    ({"late.py": None}, "is new, moved or deleted"),
]


@pytest.mark.slow
async def test_tests_are_left_out_only_where_the_map_can_know(tmp_path):
    bench = await Bench.open(tmp_path, PROJECT)
    version = Version(bench.base, await bench.mirror.tree_of(bench.base))
    base = await mapped(version, bench.gate._runs, bench.gate._baselines)
    assert base.report.exit_code == 0, base.report.output
    assert len(base.map.bytecode) == 3  # of leaves, late and keep
    for change, expected in CHOICES:
        patch = await load(bench.mirror, Project(), bench.base, await bench.commit(change))
        try:
            places = await changed_places(bench.mirror, patch)
            mentions = Mentions(bench.mirror, bench.base)
            chosen = await choose(base, places, read_edits(patch), mentions)
        except CannotKnow as reason:
            assert isinstance(expected, str) and expected in str(reason), (change, reason)
            continue
        names = {
            "Child" if "TestChild" in case.id else case.name.removeprefix("test_")
            for case in base.report.cases.values()
            if chosen.holds(case)
        }
        assert names == {*expected, "child"}, change  # A test that starts a process always runs.


@pytest.mark.slow
@pytest.mark.needs("bwrap")
async def test_a_quick_judgement_finds_proof_and_breaks_and_never_stands_for_a_whole_one(tmp_path):
    bench = await Bench.open(tmp_path, CALC, hunk_seconds=600, sandbox=True)
    fixed = await bench.judge(CALC_FIX, quick=True)
    assert (fixed.decision, fixed.tests_run, fixed.check_runs) == (Decision.ACCEPTED, 2, 3)
    assert fixed.proof.fail_to_pass == ("test_double.py::test_double_three",)
    assert fixed.quick == QuickRun(left_out=1, made_map=True)
    assert "1 left out" in describe_exercise(fixed)["Quick"]
    broken = await bench.judge({"calc.py": CALC["calc.py"].replace("/ 2", "/ 3")}, quick=True)
    assert (kinds(broken), broken.quick) == ({"newly_red"}, QuickRun(left_out=1))
    assert (await bench.gate.baseline(await bench.commit(CALC_FIX))).tests_run == 3
    landing = await bench.judge(CALC_FIX, quick=True, depth=Depth.MERGE)
    assert (landing.quick, landing.tests_run) == (None, 3)


@pytest.mark.slow
async def test_a_test_that_needs_one_left_out_blames_nobody(tmp_path):
    tests = (
        "import calc\n\nSEEN = []\n\n\ndef test_one():\n    SEEN.append(1)\n\n\n"
        "def test_two():\n    assert calc.double(2) and SEEN\n"
    )
    bench = await Bench.open(tmp_path, CALC | {"test_calc.py": tests})
    judgement = await bench.judge(CALC_FIX, quick=True)
    assert (judgement.decision, judgement.tests_run) == (Decision.ACCEPTED, 3)
    assert "test_two fails on the base without the other tests" in judgement.quick.fallback


@pytest.mark.parametrize(
    ("check", "quick"),
    [
        (f"{sys.executable} -m unittest", QuickRun(left_out=1, made_map=True)),
        (f"{sys.executable} -ISB calc.py", QuickRun(fallback="there is no map for this check")),
    ],
)
async def test_other_runners(tmp_path, check, quick):
    tests = (
        "import calc, unittest\n\n\nclass Calc(unittest.TestCase):\n"
        "    def test_double(self):\n        assert calc.double(2) == 4\n\n"
        "    def test_half(self):\n        assert calc.half(2) == 1\n"
    )
    bench = await Bench.open(tmp_path, CALC | {"test_calc.py": tests}, check=check)
    assert (await bench.judge({"calc.py": CALC_FIX["calc.py"]}, quick=True)).quick == quick
