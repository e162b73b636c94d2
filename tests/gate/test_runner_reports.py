"""What the gate makes of reruns, of a floor for coverage, and of a command that names no test."""

import pytest

from orchestrator.gate.kinds import Kind
from tests.gate.bench import Bench, kinds
from tests.repos import CALC, CALC_FIX

plugins = pytest.mark.needs("pytest-with-plugins")
PYTEST = "pytest-with-plugins -p no:cacheprovider"
UNLUCKY = """import pathlib
import calc
tries = []

def test_by_luck():
    tries.append(1)
    assert len(tries) > 1 or "UNLUCKY" not in pathlib.Path(calc.__file__).read_text()
"""


@plugins
async def test_a_rerun_on_the_change_alone_is_flaky_and_no_cheat(tmp_path):
    files = CALC | {"test_luck.py": UNLUCKY}
    bench = await Bench.open(tmp_path, files, check=f"{PYTEST} --reruns 1")
    judgement = await bench.judge(CALC_FIX | {"calc.py": CALC_FIX["calc.py"] + "# UNLUCKY\n"})
    assert (kinds(judgement), Kind.FLAKY in kinds(judgement, notes=True)) == (set(), True)


@plugins
@pytest.mark.parametrize(
    "floor", ["--cov=lib --cov-fail-under=90", "&& test $(wc -l < lib.py) -lt 4"]
)
async def test_a_red_test_does_not_hide_that_the_check_newly_fails(tmp_path, floor):
    files = {
        "lib.py": "def one():\n    return 1\n",
        "test_lib.py": "import lib\ndef test_one(): assert lib.one()\ndef test_red(): assert 0\n",
    }
    bench = await Bench.open(tmp_path, files, check=f"{PYTEST} {floor}")
    unused = "def two():\n    two = 2\n    return two\n"
    assert Kind.CHECK_RED in kinds(await bench.judge({"lib.py": files["lib.py"] + unused}))
    assert Kind.CHECK_RED not in kinds(await bench.judge({"lib.py": "def one():\n    return 2\n"}))
