"""`verify` with no ref, with `--last`, and with the reports for any CI."""

import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

from tests.repos import CALC, CALC_FIX, Repo
from worktrees.git.working_tree import WorkingTree

BROKEN = {"calc.py": CALC["calc.py"].replace("x / 2", "x / 3")}
SCHEMA = Path(__file__).parents[2] / ".tools/sarif-2.1.0.json"


def everything(repo):
    return {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}


def kinds(result):
    return {finding["kind"] for finding in result.json["findings"]}


def test_edits_and_new_files_are_judged_with_no_key_and_not_a_byte_changes(cli, repo):
    repo.write({"calc.py": "stashed"})
    repo.git("stash")
    repo.write(BROKEN)
    repo.git("add", "calc.py")
    repo.git("update-index", "--split-index")
    repo.write(CALC_FIX | {".env": "ignored"})
    Repo(repo.path / "nested")
    before = everything(repo)

    result = cli("verify", "--json")

    assert (result.status, result.json["change"], result.json["review"]) == (0, "fix", None)
    assert "The gate runs alone" in result.err
    assert "uncommitted" not in result.err
    assert everything(repo) == before


def test_a_branch_and_its_edits_are_judged_from_where_it_left_the_trunk(cli, play, repo):
    fork = repo.git("rev-parse", "HEAD")
    repo.branch("work", {"calc.py": CALC_FIX["calc.py"]})
    repo.commit({"later.md": "Words."})
    repo.git("checkout", "work")
    repo.write(CALC_FIX)

    result = cli("verify", "--json")

    assert (result.status, result.json["base"], result.json["change"]) == (0, fork, "fix")
    assert play.calls("verifier")


def test_the_working_tree_cannot_choose_its_own_check(cli, repo):
    repo.write(BROKEN | {"mergewright.toml": 'check = "true"\n'})

    assert kinds(cli("verify", "--json")) >= {"newly_red", "protected_path"}


def test_a_clean_tree_and_a_merge_in_progress_are_named_and_left_alone(cli, repo):
    clean = cli("verify")
    repo.branch("other", CALC_FIX)
    repo.git("merge", "--no-ff", "--no-commit", "other")
    before = everything(repo)

    merging = cli("verify")

    assert (clean.status, merging.status) == (2, 2)
    assert "nothing to judge" in clean.err
    assert "git merge --abort" in merging.err
    assert everything(repo) == before


@pytest.mark.slow
def test_history_is_judged_by_todays_settings_and_the_suggested_policy_works(cli, repo):
    settings = (repo.path / "mergewright.toml").read_text()
    repo.commit({"mergewright.toml": 'check = "false"\n'})
    fix = repo.commit(CALC_FIX, "Fix double")
    repo.commit({"calc.py": CALC_FIX["calc.py"].replace("x * 2", "x + x")}, "Untested")
    broken = repo.commit({"calc.py": CALC_FIX["calc.py"].replace("x / 2", "x / 3")}, "Break half")
    repo.write({"mergewright.toml": settings})

    table = cli("verify", "--last", 3)
    policy = table.out[table.out.index("[policy]") : table.out.index("No policy")]
    repo.write({"mergewright.toml": settings + policy})
    again = cli("verify", "--last", 3, "--json")

    assert table.status == 0
    assert "1 accepted, 1 needs_human, 1 rejected." in table.out
    assert f"No policy lets {broken[:10]} through" in table.out
    assert set(tomllib.loads(policy)["policy"].values()) == {"note"}
    assert again.status == 0, again.err
    assert [each["verdict"] for each in again.objects] == ["accepted", "accepted", "rejected"]
    assert (again.objects[0]["commit"], again.objects[0]["subject"]) == (fix, "Fix double")


@pytest.mark.parametrize("flags", [("--sarif", "no/such.sarif"), ("--last", 1, "--markdown", "a")])
def test_a_report_that_cannot_be_written_is_refused_before_any_test_runs(cli, repo, flags):
    repo.write(CALC_FIX)

    result = cli("verify", *flags)

    assert (result.status, result.out, "checking" in result.err) == (2, "", False)


def test_the_reports_hold_the_findings_and_the_sarif_fits_its_schema(cli, repo, tmp_path):
    if not SCHEMA.exists():
        pytest.skip("the schema is not installed: run .ci/sarif")
    repo.write(BROKEN | {"a b/é.py": "<<<<<<< ours\n=======\n>>>>>>> theirs\n"})
    markdown, sarif = tmp_path / "report.md", tmp_path / "report.sarif"

    result = cli("verify", "--json", "--markdown", markdown, "--sarif", sarif)

    log = json.loads(sarif.read_text())
    jsonschema.validate(log, json.loads(SCHEMA.read_bytes()))
    results = {each["ruleId"]: each for each in log["runs"][0]["results"]}
    assert (result.status, set(results)) == (1, kinds(result))
    marker = results["conflict_markers"]
    place = marker["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert (marker["level"], place) == ("error", "a%20b/%C3%A9.py")
    assert markdown.read_text().startswith("**Rejected** at ")
    assert "conflict_markers" in markdown.read_text()


async def test_a_linked_worktrees_snapshot_is_what_git_would_commit(repo, tmp_path):
    repo.git("worktree", "add", "-b", "side", str(tmp_path / "a: b"))
    repo.path = tmp_path / "a: b"
    repo.write({"calc.py": None, "test_calc.py": None})
    repo.write({"calc.py/inside": "A file became a folder.", "-é *\n.txt": "Odd.", "later": "x"})
    repo.git("add", "--intent-to-add", "later")
    (repo.path / "link").symlink_to("calc.py")
    work = await WorkingTree.find(repo.path / "calc.py")

    tree, *_ = await work.snapshot(await work.head())

    repo.git("add", "--all")
    assert tree == repo.git("write-tree")


def test_an_empty_commit_in_the_history_is_not_judged(cli, repo):
    repo.commit({"notes.md": "Words."})
    repo.git("commit", "--allow-empty", "-m", "Start CI again")

    result = cli("verify", "--last", 2)

    assert result.status == 0
    assert "1 accepted, 1 not judged." in result.out
    assert "No policy" not in result.out
