"""The gate's short runs do no more than they must."""

import asyncio
import shlex
import sys

import pytest

from orchestrator.gate.running.check_runner import CheckRunner, ChosenTests, Version
from tests.gate.bench import CHECK, Bench, kinds
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

SUMS = "def size(x):\n    return x\n"


@pytest.mark.slow
async def test_bytecode_serves_only_the_version_whose_run_made_it(tmp_path):
    conftest = (
        "import sys\n\ndef tell(event, args):\n"
        "    if event == 'compile' and str(args[1]).endswith('sums.py'):\n"
        "        print('compiled', str(args[1]).rpartition('/')[2])\n\nsys.addaudithook(tell)\n"
    )
    test = "from sums import N\n\ndef test_n():\n    assert N == 1\n"
    bench = await Bench.open(
        tmp_path, {"conftest.py": conftest, "sums.py": "N = 1\n", "test_sums.py": test}
    )
    project = Project(check=(f"{CHECK} -s",))
    pool = await Pool.open(bench.mirror, bench.base, project, SandboxOptions(enabled=False))
    commits = bench.base, await bench.commit({"a": ""}), await bench.commit({"sums.py": "N = 2\n"})
    base, same, other = [Version(each, await bench.mirror.tree_of(each)) for each in commits]
    runs = CheckRunner(pool, 400, asyncio.Semaphore()).part(apart={base: pool})

    async def run(version):
        report = await runs.check(version, ChosenTests(("test_sums.py",)))
        lines = report.output.splitlines()
        return report.exit_code, {line.split()[1] for line in lines if line.startswith("compiled")}

    assert await run(same) == (0, {"sums.py", "test_sums.py"})
    assert await run(other) == (1, {"sums.py", "test_sums.py"})
    assert await run(same) == (0, set())
    assert await run(other) == (1, set())
    assert await run(base) == (0, {"sums.py", "test_sums.py"})


@pytest.mark.slow
async def test_a_question_reruns_only_its_own_tests_on_a_cached_base(tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.gate.running.old_tests.CHEAP_SECONDS", 0)
    log = tmp_path / "log"
    tests = (
        f"import sums\n\nclass TestOther:\n    def test_log(self):\n"
        f"        with open({str(log)!r}, 'a') as log:\n            log.write('.')\n\n"
        "class TestSize:\n    def test_it(self):\n        assert sums.size(1) == %d\n"
    )
    bench = await Bench.open(tmp_path, {"sums.py": SUMS, "test_sums.py": tests % 1})
    await bench.gate.baseline(bench.base)
    judgement = await bench.judge({"sums.py": SUMS[:-1] + " + 1\n", "test_sums.py": tests % 2})
    assert kinds(judgement) == {"test_rewritten"}
    assert log.read_text() == ".."  # the base's whole run, and the candidate's


async def test_a_run_tells_its_processor_time_apart_from_waiting(tmp_path):
    bench = await Bench.open(tmp_path, {"sums.py": SUMS})
    work = "import time\nwhile time.process_time() < 0.3: pass\ntime.sleep(1)\nexit(7)"
    project = Project(check=(shlex.join([sys.executable, "-c", work]),))
    pool = await Pool.open(bench.mirror, bench.base, project, SandboxOptions(enabled=False))
    version = Version(bench.base, await bench.mirror.tree_of(bench.base))
    report = await CheckRunner(pool, 400, asyncio.Semaphore()).check(version)
    assert report.exit_code == 7
    assert 0.25 < report.cpu_seconds < report.seconds - 0.5
