import json
import sys
import tomllib
from importlib.resources import files

import pytest

from orchestrator.onboarding.files import settings_text
from orchestrator.onboarding.trial import candidates
from tests.repos import CALC_FIX, QUICK_CHECK, Repo
from tests.worktrees.checks.projects import SAMPLES
from worktrees.git.mirror import Mirror
from worktrees.project import Project

QUICK = ("--check", QUICK_CHECK.replace(sys.executable, "python3"), "--no-sandbox")
# A package whose one dependency needs no registry.
PACKAGE = {
    ".gitignore": "node_modules/\n",
    "package.json": json.dumps(
        {"scripts": {"test": "node --test"}, "devDependencies": {"six": "file:vendor/six"}}
    ),
    ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n",
    "vendor/six/package.json": '{"name": "six", "version": "1.0.0"}',
    "vendor/six/index.js": "module.exports = 6;\n",
    "six.test.js": "require('node:test')('six', () => require('assert').equal(require('six'), 6));",
}


def written(repo):
    return tomllib.loads((repo.path / "mergewright.toml").read_text())


@pytest.mark.needs("bwrap", "npm")
def test_a_fresh_clone_gets_a_setup_line_and_keeps_its_files_as_they_were(cli, tmp_path):
    clone = Repo(tmp_path / "package", PACKAGE)
    result = cli("init", "--repo", clone.path, "--json")
    assert (result.status, result.json["tests_run"], result.json["failing"]) == (0, 1, [])
    assert written(clone)["setup"].startswith("npm install")
    assert written(clone)["check"] == "npm test"
    assert clone.git("status", "--porcelain", "--ignored") == "?? mergewright.toml"


async def test_setup_comes_first_where_no_test_would_show_the_need(tmp_path, home):
    clone = Repo(tmp_path / "package", {"package.json": PACKAGE["package.json"]})
    mirror = await Mirror.open(str(clone.path), home)

    async def setups():
        return [bool(each.setup) for each in await candidates(mirror, Project(), for_ci=False)]

    assert await setups() == [True, False]
    (clone.path / "node_modules").mkdir()
    assert await setups() == [False, True]


@pytest.mark.slow
def test_verify_runs_on_what_init_wrote(cli, repo):
    repo.branch("fix", CALC_FIX)
    result = cli("init", *QUICK)
    assert "2 tests ran" in result.out
    assert written(repo) == {"check": QUICK[1]}
    verdict = cli("verify", "fix", "--no-review", "--no-sandbox", "--json")
    assert (verdict.status, verdict.json["verdict"]) == (0, "accepted")
    assert "quick_check" in verdict.err


@pytest.mark.slow
def test_on_a_side_branch_it_says_how_to_have_the_file_read(cli, repo):
    assert "--base" not in cli("init", *QUICK, "--no-trial").err
    repo.git("switch", "-c", "side")
    said = " ".join(cli("init", *QUICK, "--no-trial", "--force").err.split())
    assert "mergewright.toml from main" in said and "`--base` with the commit" in said
    repo.git("add", "mergewright.toml")
    repo.git("commit", "-m", "Set up Mergewright")
    added = repo.git("rev-parse", "HEAD")
    repo.commit(CALC_FIX)
    verdict = cli("verify", "--base", added, "--no-review", "--no-sandbox", "--json")
    assert (verdict.json["verdict"], "quick_check" in verdict.err) == ("accepted", True)


def test_a_file_is_replaced_only_on_request_and_never_through_a_link(cli, repo, tmp_path):
    (elsewhere := tmp_path / "elsewhere").write_text("not = [toml")
    (repo.path / "mergewright.toml").symlink_to(elsewhere)
    assert cli("init", *QUICK, "--json").json == {"written": [], "kept": ["mergewright.toml"]}
    assert (repo.path / "mergewright.toml").is_symlink()
    assert cli("init", *QUICK, "--force").status == 0
    assert (written(repo), elsewhere.read_text()) == ({"check": QUICK[1]}, "not = [toml")


def test_a_check_that_cannot_run_is_written_only_untried(cli, repo):
    arguments = ("init", "--check", "no-such-runner", "--no-sandbox")
    result = cli(*arguments)
    assert result.status == 2
    assert "no-such-runner" in result.err and "--no-trial" in result.err
    assert repo.git("status", "--porcelain") == ""
    assert "Not tried" in cli(*arguments, "--no-trial").out
    assert written(repo) == {"check": "no-such-runner"}


def test_workflows_are_copied_beside_one_that_exists(cli, repo):
    own = ".github/workflows/mergewright-sweep.yml"
    repo.commit({own: "mine", "requirements.txt": "six\n"})
    result = cli("init", "--workflows", "--no-trial", "--json").json
    assert (result["kept"], (repo.path / own).read_text()) == ([own], "mine")
    shipped = files("orchestrator") / "workflows/mergewright-verify.yml"
    assert (repo.path / ".github/workflows" / shipped.name).read_text() == shipped.read_text()
    assert "requirements.txt" in written(repo)["setup"]  # A CI job starts with nothing installed.


def test_any_command_survives_being_written():
    project = Project(setup='echo "it\'s" \\ é\n\tmore', check=('A="$B" make', "cd 'a b' && x"))
    assert Project(**tomllib.loads(settings_text(project))) == project


def test_the_path_of_our_own_python_is_not_written():
    assert tomllib.loads(settings_text(Project(check=f"{sys.executable} -m pytest"))) == {}


@pytest.mark.needs("bwrap", "npm")
@pytest.mark.parametrize("tests", [{}, {"test.js": "require('six')"}])
def test_a_failing_postinstall_is_shown_and_nothing_is_written(cli, tmp_path, tests):
    manifest = json.loads(PACKAGE["package.json"])
    manifest["scripts"] = {"test": "node test.js", "postinstall": "cat cause.txt; exit 1"}
    files = {name: text for name, text in PACKAGE.items() if name != "six.test.js"}
    files |= {"package.json": json.dumps(manifest), "cause.txt": "libfoo is missing\n"}
    clone = Repo(tmp_path / "package", files | tests)
    result = cli("init", "--repo", clone.path)
    assert (result.status, "libfoo is missing" in result.err) == (2, True)
    assert clone.git("status", "--porcelain") == ""


@pytest.mark.parametrize("check", ["cat why; exit 1", "echo 1..1; echo ok 1; cat why; exit 1"])
def test_a_check_that_was_seen_to_fail_is_not_written(cli, tmp_path, check):
    clone = Repo(tmp_path / "bare", {"why": "the reason\n"})
    result = cli("init", "--repo", clone.path, "--check", check, "--no-sandbox")
    assert (result.status, "the reason" in result.err) == (2, True)
    assert clone.git("status", "--porcelain") == ""


WORKFLOW = """\ufeffon: push
jobs:
  test:
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get install nothing
      - run: |
          echo ${{ matrix.os }}
          sh run-tests.sh
        working-directory: lib
"""


def test_the_check_that_names_the_most_tests_wins_though_only_ci_has_it(cli, tmp_path):
    files = {"Makefile": "test:\n\techo demo\n", "lib/run-tests.sh": "echo 1..1; echo ok 1 - a"}
    clone = Repo(tmp_path / "c", files)
    assert "WARNING" in cli("init", "--repo", clone.path, "--no-sandbox").err
    clone.commit({".github/workflows/ci.yml": WORKFLOW, ".github/workflows/bad.yml": "a: [\n"})
    result = cli("init", "--repo", clone.path, "--no-sandbox", "--force")
    assert (written(clone), "WARNING" in result.err) == (
        {"check": "cd lib && sh run-tests.sh"},
        False,
    )


@pytest.mark.needs("bwrap", "npm")
def test_a_linter_that_fails_in_the_test_script_is_left_out(cli, tmp_path):
    files = {
        "package.json": json.dumps({"scripts": {"test": "false && node --test"}}),
        "a.test.js": "require('node:test')('a', () => {});",
    }
    clone = Repo(tmp_path / "package", files)
    assert cli("init", "--repo", clone.path).status == 0
    assert written(clone) == {"check": "node --test"}


@pytest.mark.needs("bwrap", "npm")
def test_a_known_linter_is_never_started_even_by_way_of_ci(cli, tmp_path):
    files = {
        "package.json": json.dumps({"scripts": {"test": "xo && node --test"}}),
        "a.test.js": "require('node:test')('a', () => {});",
        ".gitlab-ci.yml": "test: {script: [npm test]}",
    }
    clone = Repo(tmp_path / "package", files)
    said = cli("init", "--repo", clone.path).err
    assert (said.count("trying:"), "without its linters" in said) == (1, True)
    assert written(clone) == {"check": "node --test"}


def test_a_ci_job_does_not_win_by_running_the_same_tests_twice(cli, tmp_path):
    files = {
        "Makefile": "test:\n\t@sh test.sh\n",
        "test.sh": "echo 1..1; echo ok 1 - a",
        ".gitlab-ci.yml": "test: {script: [sh test.sh, sh test.sh --race]}",
    }
    clone = Repo(tmp_path / "c", files)
    cli("init", "--repo", clone.path, "--no-sandbox")
    assert written(clone) == {"check": "make test"}


def test_a_check_typed_in_a_subfolder_says_where_it_runs(cli, repo):
    repo.commit({"api/README.md": "The API\n"})
    result = cli("init", "--repo", repo.path / "api", "--check", "pytest", "--no-trial")
    assert "use --check 'cd api && pytest'" in result.err


@pytest.mark.needs("ruby", "rake")
def test_a_rakefile_that_cannot_load_is_gone_around(cli, tmp_path):
    files = SAMPLES["test-unit"].version(2) | {"Rakefile": 'require "absent"\nRake::TestTask.new'}
    clone = Repo(tmp_path / "gem", files)
    result = cli("init", "--repo", clone.path, "--no-sandbox", "--json")
    assert (result.json["check"][0].split()[0], result.json["failing"]) == ("ruby", [])


def test_a_setup_that_failed_is_not_run_again_for_the_next_check(cli, tmp_path):
    files = {"Makefile": "test:\n\ttrue\n", ".github/workflows/ci.yml": WORKFLOW}
    clone = Repo(tmp_path / "c", files)
    result = cli("init", "--repo", clone.path, "--setup", "false", "--no-sandbox")
    assert (result.status, result.err.count("trying:")) == (2, 1)


@pytest.mark.needs("go")
def test_a_check_is_not_written_where_most_go_tests_cannot_build(cli, tmp_path):
    def tests(imports):
        functions = "".join(f"func Test{n}(t *testing.T) {{}}\n" for n in range(6))
        return f'package p\nimport ("testing"; {imports})\n{functions}'

    files = {"go.mod": "module m\n", "a/a_test.go": tests(""), "b/b_test.go": tests('_ "m/absent"')}
    result = cli("init", "--repo", Repo(tmp_path / "c", files).path, "--no-sandbox")
    assert (result.status, "6 of 12 tests cannot start" in result.err) == (2, True)


def test_a_fault_that_no_command_would_mend_ends_the_search(cli, repo):
    repo.commit({".gitmodules": '[submodule "s"]\npath = s\nurl = ./s\n', "Makefile": "test:\n"})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},s")
    repo.git("commit", "-m", "Add a submodule")
    said = cli("init", "--no-sandbox").err
    assert (said.count("trying:"), "git submodule update" in said) == (1, True)
