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


@pytest.mark.parametrize(("expected", "shown"), [("2", True), ("[12]", False)])
async def test_a_nameless_command_is_said_to_show_the_change_only_if_it_does(
    tmp_path, expected, shown
):
    files = {"one.sh": "echo 1\n", "tests/test.sh": "sh one.sh\n"}
    bench = await Bench.open(tmp_path, files, check="sh tests/test.sh")
    test = f"sh one.sh | grep '{expected}'\n"
    judgement = await bench.judge({"one.sh": "echo 2\n", "tests/test.sh": test})
    [finding] = [each for each in judgement.findings if each.kind is Kind.NO_NAMED_RESULTS]
    assert ("fails with the new tests on the old source" in finding.message) == shown
