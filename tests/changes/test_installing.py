"""Which packages and which settings a ref is judged with, and what the report says of them."""

import json

import pytest

from tests.repos import CALC_FIX, QUICK_CHECK
from tests.scenarios.conftest import cli  # noqa: F401
from worktrees.errors import MachineError
from worktrees.git import source_copy
from worktrees.git.mirror import Mirror
from worktrees.pool.setup_cache import fingerprint

# `setup` stands in for pip. As in the real package, version 22 dropped LegacyVersion.
INSTALL = """version=$(sed 's/.*==//' requirements.txt)
[ "$version" != 99 ]
mkdir -p "lib/packaging-$version.dist-info" && touch lib/legacy
[ "${version%%.*}" -lt 22 ] || rm lib/legacy
"""
PINNED = {
    "install.sh": INSTALL,
    "requirements.txt": "packaging==21.3\n",
    "mergewright.toml": 'setup = "bash -e install.sh"\n',
    "test_lib.py": "import os\n\n\ndef test_legacy():\n    assert os.path.exists('lib/legacy')\n",
}


@pytest.fixture
def run(request):
    command = request.getfixturevalue("cli")
    return lambda *words: command(*words, "--no-sandbox", "--json")


@pytest.fixture
def verify(run):
    return lambda *flags, check=QUICK_CHECK: run(
        "verify", "topic", "--no-review", *(["--check", check] if check else []), *flags
    )


def said(result):
    return {each["kind"]: each["message"] for each in result.json["findings"]}


def bump(repo, version):
    tip = repo.commit(PINNED)
    repo.branch("topic", {"requirements.txt": f"packaging=={version}\n"})
    return tip


@pytest.mark.slow
def test_a_bump_that_breaks_a_test_is_rejected_only_once_installed(verify, run, repo):
    tip = bump(repo, "24.2")

    untested, tested = verify(), verify("--install")
    (refusal,) = run("merge", "topic", "--install", "--check", QUICK_CHECK).json["rejected"]

    assert untested.status == 3
    assert "the base's packages, with packaging 21.3" in said(untested)["dependencies_changed"]
    assert (tested.status, "test_legacy" in said(tested)["newly_red"]) == (1, True)
    assert "own packages, with packaging 24.2" in said(tested)["dependencies_changed"]
    assert (refusal["outcome"], repo.git("rev-parse", "main")) == ("vetoed", tip)


@pytest.mark.slow
def test_a_harmless_bump_is_tested_and_lands_once_it_is_accepted(run, repo):
    bump(repo, "21.4")
    merge = ("merge", "topic", "--install", "--check", QUICK_CHECK)

    (refusal,) = run(*merge).json["rejected"]
    assert (refusal["outcome"], "packaging 21.4" in refusal["reason"]) == ("held", True)

    policy = '[policy]\ndependencies_changed = "note"\n'
    repo.write({"mergewright.toml": PINNED["mergewright.toml"] + policy})
    assert run(*merge).json["merged"] == ["topic"]


@pytest.mark.slow
def test_with_install_the_base_keeps_its_name_and_its_filters(verify, repo):
    lint = 'lint = "git diff --quiet $MERGEWRIGHT_BASE -- requirements.txt"\n'
    test = "def test_read():\n    assert open('a.sec').read() == 'shown\\n'\n"
    files = {"show.sh": "echo shown", ".gitattributes": "*.sec filter=own", "test_sec.py": test}
    repo.commit(
        PINNED | files | {"a.sec": "a", "mergewright.toml": PINNED["mergewright.toml"] + lint}
    )
    repo.branch("topic", {"requirements.txt": "packaging==21.4\n", "show.sh": "echo other"})
    repo.git("config", "filter.own.smudge", "sh show.sh")

    assert said(verify("--install")).keys() & {"lint_red", "newly_red"} == {"lint_red"}


@pytest.mark.parametrize(
    "path", ["requirements.in", "ci-constraints.txt", "requirements/ci/a.txt", "libs.versions.toml"]
)
async def test_setup_runs_again_for_each_file_that_declares_packages(repo, home, path):
    old, new = repo.commit({path: "a = 1\n"}), repo.commit({path: "a = 2\n"})
    copy = await Mirror.open(str(repo.path), home)

    assert await fingerprint(copy, old, "make") != await fingerprint(copy, new, "make")


def test_install_needs_a_setup_that_works_on_the_change(verify, repo):
    bump(repo, "99")
    assert "cannot be installed" in said(verify("--install"))["build_red"]

    repo.write({"mergewright.toml": "# Nothing.\n"})
    assert "this project has none" in verify("--install").err


@pytest.mark.slow
def test_a_new_version_in_package_json_is_no_reason_to_run_setup_again(verify, repo):
    def release(version, **more):
        repo.commit({"package.json": json.dumps({"name": "calc", "version": version} | more)})
        return "running setup" in verify().err

    repo.commit({"mergewright.toml": 'setup = "true"\n'})
    repo.branch("topic", {"README.md": "Calc\n"})

    assert [release("1"), release("2"), release("3", dependencies={})] == [True, False, True]


@pytest.mark.slow
def test_the_base_has_its_usual_names_and_a_lint_that_cannot_run_is_an_error(verify, repo):
    repo.branch("topic", CALC_FIX)
    repo.write({"mergewright.toml": 'lint = "git diff --quiet origin/main...HEAD"\n'})
    assert "lint_red" in said(verify())

    repo.write({"mergewright.toml": 'lint = "no-such-linter ."\n'})
    result = verify()
    assert (result.status, "`no-such-linter .` cannot run" in result.err) == (2, True)


def test_a_check_typed_in_a_subfolder_says_where_it_runs(verify, repo, monkeypatch):
    repo.commit({"api/README.md": "The API\n"})
    repo.branch("topic", CALC_FIX)
    monkeypatch.chdir(repo.path / "api")

    assert "For api/, use --check 'cd api && false'" in verify(check="false").err


@pytest.mark.slow
def test_a_base_older_than_the_settings_says_so_and_takes_config(verify, repo):
    old = repo.git("rev-parse", "main")
    repo.branch("topic", CALC_FIX)
    repo.commit({"mergewright.toml": f"check = {json.dumps(QUICK_CHECK)}\n"})

    assert "--config mergewright.toml" in verify("--base", old).err
    given = verify("--base", old, "--config", "mergewright.toml", check=None)
    assert (given.status, QUICK_CHECK[:20] in given.err, "older" in given.err) == (0, True, False)
    assert "Cannot read" in verify("--config", "absent.toml").err


async def test_an_old_git_is_told_where_a_newer_one_is(repo, home, monkeypatch):
    monkeypatch.setattr(source_copy, "_OLDEST_GIT", (99, 0))

    with pytest.raises(MachineError, match=r"too old.*ppa:git-core/ppa"):
        await Mirror.open(str(repo.path), home)
