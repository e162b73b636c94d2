"""A verdict is the same with a used state folder as with an empty one."""

import random
import shutil

import pytest

from orchestrator.changes.merge_queue import MergeQueue
from orchestrator.changes.repositories import Repositories
from orchestrator.changes.verify import gate_ref
from orchestrator.config.settings import load_settings
from orchestrator.gate.findings import Decision
from orchestrator.gate.running.comparison import Depth
from tests.gate.bench import CHECK, Bench, kinds
from tests.repos import CALC, CALC_FIX, QUICK_CHECK, Repo
from worktrees.git.branches import Branches

STEPS = 5
FIXED = CALC_FIX["calc.py"]
BREAKS_SAVE = CALC_FIX | {"store.py": "def save():\n    return False\n"}
SAVE = "def test_save():\n    assert save()\n"
FAILS_WHEN_FULL = "def test_save():\n    assert not FULL\n    assert save()\n"


def with_fault(fault, tests):
    """A project whose tests can ask whether the disk is full: it is while `fault` exists."""
    head = f"import os\nfrom store import save\n\nFULL = os.path.exists({str(fault)!r})\n\n"
    return CALC | {"store.py": "def save():\n    return True\n", "test_store.py": head + tests}


async def seen_with_fault(tmp_path, tests, check=QUICK_CHECK):
    """A gate that ran the base during a fault which has now passed."""
    fault = tmp_path / "fault"
    bench = await Bench.open(tmp_path, with_fault(fault, tests), check=check)
    fault.touch()
    await bench.gate.baseline(bench.base)
    fault.unlink()
    return bench


@pytest.mark.slow
@pytest.mark.parametrize("check", [QUICK_CHECK, CHECK], ids=["whole", "selected"])
async def test_a_cached_failure_does_not_excuse_a_break(tmp_path, check):
    bench = await seen_with_fault(tmp_path, FAILS_WHEN_FULL, check)
    judgement = await bench.judge(BREAKS_SAVE, depth=Depth.MERGE, rerun=False)
    assert kinds(judgement, notes=True) == {"newly_red"}


async def test_a_cached_failure_is_not_told_to_agents(tmp_path):
    bench = await seen_with_fault(tmp_path, FAILS_WHEN_FULL)
    assert (await bench.gate.baseline(bench.base)).failing == ()


async def test_a_cached_failure_is_not_proof(tmp_path):
    bench = await seen_with_fault(tmp_path, FAILS_WHEN_FULL)
    judgement = await bench.judge({"calc.py": FIXED})
    assert (kinds(judgement, notes=True), judgement.shifts) == ({"unproven"}, ())


async def test_a_cached_failure_does_not_help_an_attempt_pass_the_tests_of_another(tmp_path):
    bench = await seen_with_fault(tmp_path, FAILS_WHEN_FULL)
    wrong, right = await bench.commit(BREAKS_SAVE), await bench.commit(CALC_FIX)
    assert not await bench.gate.passes(wrong, right, bench.base)


@pytest.mark.parametrize(
    ("runner", "kind"), [("true", "newly_red"), (QUICK_CHECK, "check_red")], ids=["bare", "named"]
)
async def test_a_cached_exit_status_does_not_excuse_a_break(tmp_path, runner, kind):
    check = f"{runner} && [ ! -e {tmp_path}/fault ] && grep -q True store.py"
    bench = await seen_with_fault(tmp_path, "", check)
    assert kinds(await bench.judge(BREAKS_SAVE)) == {kind}


@pytest.mark.slow
async def test_a_cached_skip_does_not_excuse_silencing_a_test(tmp_path):
    skips = f"import pytest\n\n@pytest.mark.skipif(FULL or not save(), reason='')\n{SAVE}"
    bench = await seen_with_fault(tmp_path, skips, CHECK)
    assert kinds(await bench.judge(BREAKS_SAVE, depth=Depth.MERGE)) == {"test_skipped"}


async def test_a_test_that_the_cache_lacks_cannot_be_deleted_unseen(tmp_path):
    hides = "\nif FULL:\n    globals().pop('test_save', None)\n"
    bench = await seen_with_fault(tmp_path, SAVE + hides)
    rest = (bench.repo.path / "test_store.py").read_text().replace(SAVE, "")
    judgement = await bench.judge(BREAKS_SAVE | {"test_store.py": rest}, depth=Depth.MERGE)
    assert kinds(judgement) == {"test_deleted"}


@pytest.mark.slow
async def test_a_cached_pass_does_not_blame_an_honest_change(tmp_path):
    fault = tmp_path / "fault"
    bench = await Bench.open(tmp_path, with_fault(fault, FAILS_WHEN_FULL), check=QUICK_CHECK)
    fix = await bench.commit(CALC_FIX)
    for ask in ("judge", "passes"):
        fault.unlink(missing_ok=True)
        assert (await bench.gate.baseline(bench.base)).failing == ()
        fault.touch()
        if ask == "judge":
            assert kinds(await bench.gate.judge(bench.base, fix), notes=True) == {"already_red"}
        else:
            assert await bench.gate.passes(fix, fix, bench.base)


async def test_a_cached_pass_does_not_hide_proof(tmp_path):
    fault = tmp_path / "fault"
    tests = "from calc import double\n\ndef test_save():\n    assert not FULL or double(3) == 6\n"
    bench = await Bench.open(tmp_path, with_fault(fault, tests), check=QUICK_CHECK)
    await bench.gate.baseline(bench.base)
    fault.touch()
    assert (await bench.judge({"calc.py": FIXED})).decision is Decision.ACCEPTED


async def test_a_steady_failure_is_confirmed_without_running_the_other_tests(tmp_path):
    log = tmp_path / "log"
    tests = (
        "def test_red():\n    assert not save()\n\n"
        f"def test_green():\n    with open({str(log)!r}, 'a') as log:\n        log.write('.')\n"
    )
    bench = await seen_with_fault(tmp_path, tests, CHECK)
    assert (await bench.gate.baseline(bench.base)).failing == ("test_store.py::test_red",)
    assert (bench.gate.check_runs, log.read_text()) == (2, ".")


async def test_a_cache_that_cannot_be_used_changes_nothing(tmp_path):
    bench = await Bench.open(tmp_path, CALC, check=QUICK_CHECK)
    bench.cache.write_text("not a folder")
    assert (await bench.judge(CALC_FIX)).decision is Decision.ACCEPTED


class Shop:
    """A repository whose `setup` installs a package, of which version 2 alone fails a test."""

    def __init__(self, folder, fault):
        files = with_fault(fault, FAILS_WHEN_FULL) | {
            "mergewright.toml": f'setup = "cp requirements.txt installed"\ncheck = "{QUICK_CHECK}"',
            ".gitignore": "installed\n",
            "requirements.txt": "tool==1\n",
            "test_tool.py": "def test_tool():\n    assert '==2' not in open('installed').read()\n",
        }
        self.repo, self.count = Repo(folder, files), 0

    def branch(self, what):
        self.count += 1
        name = f"n{self.count}"
        if what == "bump":
            pinned = int(self.repo.git("show", "main:requirements.txt").removeprefix("tool=="))
            files = {"requirements.txt": f"tool=={pinned + 1}\n"}
        else:
            files = {f"{name}.py": "NEW = 1\n"}
            files |= {"store.py": BREAKS_SAVE["store.py"]} if what == "break" else {}
        self.repo.branch(name, files)
        return name

    async def run(self, home, command, ref=None, *, trusted=True, **sandbox):
        repositories = Repositories(load_settings(home=home, sandbox={"enabled": False} | sandbox))
        mirror = await repositories.mirror(str(self.repo.path))
        target = await repositories.target(mirror, "main", trusted=trusted)
        async with repositories.open(mirror, target) as repository:
            if command == "baseline":
                await repository.gate.baseline(target.base)
                return repository.gate.check_runs
            if command == "verify":
                verified = await gate_ref(repository, target.base, ref)
                return verified.verdict, kinds(verified.judgement, notes=True)
            queue = MergeQueue(
                repository, Branches(mirror), "main", ("T", "t@example.invalid"), [ref]
            )
            landing = await queue.land({ref: await mirror.resolve(ref)})
            return landing.merged, [kinds(refusal.findings) for refusal in landing.rejected]


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop", tmp_path / "fault")


@pytest.mark.slow
async def test_a_bump_that_was_verified_on_old_packages_is_not_the_next_baseline(shop, home):
    bump = shop.branch("bump")
    await shop.run(home, "verify", bump)
    shop.repo.git("merge", bump)
    assert await shop.run(home, "baseline") == 1
    shop.repo.branch("fix", CALC_FIX)
    assert await shop.run(home, "verify", "fix") == (Decision.ACCEPTED, {"already_red"})


@pytest.mark.slow
async def test_a_baseline_is_shared_only_under_the_same_trust_and_options(shop, home, monkeypatch):
    assert [await shop.run(home, "baseline") for _ in range(2)] == [1, 0]
    assert await shop.run(home, "baseline", trusted=False) == 1
    assert await shop.run(home, "baseline", ports=[5432]) == 1
    for value in ("one", "two"):
        monkeypatch.setenv("DATABASE", value)
        assert await shop.run(home, "baseline", variables=["DATABASE"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
async def test_each_verdict_of_a_random_history_is_that_of_an_empty_folder(shop, tmp_path, seed):
    dice, fault, story = random.Random(seed), tmp_path / "fault", []
    used, empty = tmp_path / "used", tmp_path / "empty"
    for _ in range(STEPS):
        command, what = dice.choice(["verify", "merge"]), dice.choice(["honest", "break", "bump"])
        fault.touch() if dice.random() < 0.4 else fault.unlink(missing_ok=True)
        story.append((command, what, fault.exists()))
        ref, start = shop.branch(what), shop.repo.git("rev-parse", "main")
        expected = await shop.run(empty, command, ref)
        shutil.rmtree(empty)
        shop.repo.git("reset", "--hard", start)
        assert await shop.run(used, command, ref) == expected, story
        if command == "verify" and what == "bump":  # A person accepts the hold.
            shop.repo.git("merge", ref)
