import random
import subprocess

import pytest

from orchestrator.changes.landing import MergeMethod
from orchestrator.changes.merge_queue import MergeQueue
from orchestrator.changes.repositories import Repositories
from orchestrator.config.settings import load_settings
from tests.repos import CALC, CALC_FIX, QUICK_CHECK, Repo
from worktrees.errors import SetupError
from worktrees.git.branches import Branches

# Two parts clash when they hold the same word.
UNIQUE = """import os


def test_parts_are_unique():
    words = [open(name).read() for name in os.listdir() if name.endswith(".part")]
    assert len(words) == len(set(words))
"""


@pytest.fixture
def parts(tmp_path):
    repo = Repo(tmp_path / "parts", {"test_parts.py": UNIQUE})
    repo.git("branch", "target")
    return repo


def branches_with(repo, words):
    """One git call for all of them, each off main with a part of its own."""
    stream = "".join(
        f"commit refs/heads/b{n}\ncommitter T <t@example.invalid> 0 +0000\ndata 0\n"
        f"from refs/heads/main\nM 644 inline {n}.part\ndata {len(str(word))}\n{word}\n"
        for n, word in enumerate(words)
    )
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=repo.path, input=stream.encode(), check=True
    )
    return [f"b{n}" for n in range(len(words))]


async def land(repo, refs, check=QUICK_CHECK, **options):
    repositories = Repositories(load_settings(sandbox={"enabled": False}))
    mirror = await repositories.mirror(str(repo.path))
    async with repositories.open(
        mirror, await repositories.target(mirror, check=check)
    ) as repository:
        author = "Test", "test@example.invalid"
        queue = MergeQueue(repository, Branches(mirror), "target", author, **options)
        return await queue.land({ref: await mirror.resolve(ref) for ref in refs})


async def test_32_good_branches_land_in_2_check_runs(parts):
    refs = branches_with(parts, range(32))

    landing = await land(parts, refs)

    assert (landing.merged, landing.check_runs) == (refs, 2)
    assert parts.git("rev-parse", "target") == landing.commit


@pytest.mark.slow
async def test_with_a_pair_that_breaks_only_together_31_land_in_at_most_12(parts):
    refs = branches_with(parts, [5 if n == 20 else n for n in range(32)])

    landing = await land(parts, refs)

    assert [refusal.ref for refusal in landing.rejected] == ["b20"]
    assert len(landing.merged) == 31
    assert landing.check_runs <= 12


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "method"), list(enumerate([*MergeMethod] * 2)))
async def test_the_target_only_ever_points_at_a_tree_that_passed(parts, tmp_path, seed, method):
    dice, passed = random.Random(seed), tmp_path / "passed"
    words = [dice.randrange(6) for _ in range(7)]
    refs = branches_with(parts, words)
    theirs = parts.branch("theirs", {"theirs.part": str(dice.randrange(6))})
    # Someone else moves the target in the middle of one of the first check runs.
    count, moment = tmp_path / "count", dice.randrange(1, 4)
    move = f"git -C {parts.path} update-ref refs/heads/target {theirs} main"
    intrude = f"echo >> {count}; [ $(wc -l < {count}) -lt {moment} ] || {move} 2>/dev/null"
    check = f"{intrude}; {QUICK_CHECK} && echo $(ls | LC_ALL=C sort) >> {passed}"

    landing = await land(parts, refs, check, method=method)

    ours = set(parts.git("reflog", "--format=%H", "target").split()) - {theirs}
    assert landing.commit in ours
    for commit in ours - {parts.git("rev-parse", "main")}:
        files = " ".join(parts.git("ls-tree", "--name-only", commit).split())
        assert files in passed.read_text().splitlines()
    taken = [parts.git("show", f"{theirs}:theirs.part"), *map(str, words)]
    assert landing.merged == [f"b{n}" for n in range(7) if taken.index(taken[n + 1]) == n + 1]
    assert "theirs.part" in parts.git("ls-tree", "--name-only", "target")
    assert bool(parts.git("rev-list", "--merges", "target")) == (method == "merge")


@pytest.fixture
def installed(parts, tmp_path):
    """Gives `parts` a `setup`, which logs the packages and the script that it was given."""
    log = tmp_path / "installed"
    setup = f'setup = "cat requirements.txt install.sh >> {log} && ! grep -q bad requirements.txt"'
    parts.commit({"mergewright.toml": setup, "requirements.txt": "one\n", "install.sh": "old\n"})
    parts.git("branch", "--force", "target")
    return lambda: log.read_text().split()


@pytest.mark.slow
async def test_each_refusal_has_a_name(parts, installed):
    changes = {
        "good": {"a.part": "1"},
        "conflict": {"a.part": "2"},
        "vetoed": {"b.part": "1"},
        "held": {"requirements.txt": "two\n"},
        "install_failed": {"requirements.txt": "bad\n"},
    }
    for name, files in changes.items():
        parts.branch(name, files)

    landing = await land(parts, changes, approved=["install_failed"])

    assert landing.merged == ["good"]
    assert [refusal.outcome for refusal in landing.rejected] == list(changes)[1:]
    assert "two" not in installed()


@pytest.mark.slow
async def test_an_approved_bump_installs_nothing_of_the_refs_queued_behind_it(parts, installed):
    parts.branch("bump", {"requirements.txt": "two\n"})
    parts.branch("script", {"install.sh": "new\n"})

    landing = await land(parts, ["bump", "script"], approved=["bump"])

    assert landing.merged == ["bump", "script"]
    assert set(installed()) == {"one", "two", "old"}


async def test_a_branch_under_review_that_moved_to_other_packages_is_not_set_up(parts, installed):
    parts.git("branch", "--force", "target", parts.branch("bump", {"requirements.txt": "two\n"}))
    parts.branch("change", {"a.part": "1"})

    with pytest.raises(SetupError, match="nobody has approved"):
        await land(parts, ["change"], under_review=True)

    assert "two" not in installed()


async def test_a_bump_that_nothing_installs_lands_with_a_warning(parts):
    parts.branch("bump", {"requirements.txt": "two\n"})

    landing = await land(parts, ["bump"], approved=["bump"])

    assert (landing.merged, "old packages" in landing.warnings[0]) == (["bump"], True)


@pytest.mark.slow
async def test_where_proof_is_demanded_one_refs_proof_does_not_cover_another(repo):
    repo.commit({"mergewright.toml": '[policy]\nunproven = "veto"\n'})
    repo.git("branch", "target")
    repo.branch("proven", CALC_FIX)
    repo.branch("unproven", {"calc.py": CALC["calc.py"].replace("x / 2", "x * 0.5")})

    landing = await land(repo, ["proven", "unproven"])

    assert landing.merged == ["proven"]
    assert [(each.ref, each.outcome) for each in landing.rejected] == [("unproven", "vetoed")]
