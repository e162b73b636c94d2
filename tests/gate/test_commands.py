"""`verify` and `merge` on awkward refs, targets and checks."""

import pytest

from tests.gate.test_reading import GITHUB
from tests.repos import CALC, CALC_FIX, QUICK_CHECK
from tests.scenarios.harness import Cli

BROKEN = {"calc.py": CALC["calc.py"].replace("x / 2", "x / 3")}
NOTES = {"NOTES.md": "Notes.\n"}


@pytest.fixture
def cli(repo, monkeypatch, capsys):
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("MERGEWRIGHT_HUNK_BUDGET", "0")
    command = Cli(capsys)
    return lambda *words, check=QUICK_CHECK: command(*words, "--check", check, "--no-sandbox")


def verify(cli, ref, **options):
    result = cli("verify", ref, "--no-review", "--json", **options)
    return result.status, [finding["kind"] for finding in result.json["findings"]]


@pytest.mark.parametrize(
    "misbehaviour",
    [
        "sleep 600",
        "yes | head -c 20000000",
        "truncate -s 100M $MERGEWRIGHT_JUNIT",
        "echo '<testsuite><testcase' > $MERGEWRIGHT_JUNIT",
        "rm $MERGEWRIGHT_JUNIT",
    ],
)
def test_a_check_that_misbehaves_after_green_tests_is_no_pass(cli, repo, monkeypatch, misbehaviour):
    check = f'{QUICK_CHECK}; eval "$(cat afterwards)"'
    repo.commit({"afterwards": ""})
    repo.branch("odd", CALC_FIX | {"afterwards": misbehaviour})
    if "sleep" in misbehaviour:
        repo.branch("notes", NOTES)
        assert verify(cli, "notes", check=check) == (0, [])  # caches the base, under no time limit
        monkeypatch.setenv("MERGEWRIGHT_CHECK_TIMEOUT", "1")

    result = cli("verify", "odd", "--no-review", "--json", check=check)

    assert (result.status, result.json["findings"][0]["kind"]) == (1, "no_report")
    assert len(result.out) < 10_000


def test_a_finding_names_its_file_once(cli, repo):
    repo.branch("broken", BROKEN | {"odd.py": "import pytest\n"})

    shown = cli("verify", "broken", "--no-review").out

    assert "veto test_calc.py::test_half fails" in shown
    assert "hold odd.py:1 imports" in shown


def test_with_no_check_verify_needs_a_person_and_merge_refuses(cli, repo):
    repo.branch("fix", CALC_FIX)
    before = repo.git("for-each-ref")

    assert verify(cli, "fix", check="none") == (3, ["unchecked"])
    refused = cli("merge", "fix", check="none")
    assert (refused.status, "--check" in refused.err) == (2, True)
    assert repo.git("for-each-ref") == before


def test_verify_names_a_conflict_a_merged_ref_and_uncommitted_edits(cli, repo):
    repo.git("branch", "old")
    repo.branch("fix", CALC_FIX)
    repo.commit({"calc.py": CALC["calc.py"].replace("x * x", "x**2")})
    repo.write(NOTES)

    assert verify(cli, "fix") == (3, ["merge_conflict"])
    merged = cli("verify", "old", "--no-review")
    assert (merged.status, "already holds all of old" in merged.out) == (1, True)
    assert "uncommitted" in merged.err


@pytest.mark.slow
def test_a_credential_that_a_later_commit_removed_does_not_land(cli, repo):
    leaked = repo.branch("leak", CALC_FIX | {"auth.py": f"AUTH = '{GITHUB}'\n"})
    repo.branch("tidied", {"auth.py": None}, start="leak")

    assert verify(cli, "tidied") == (1, ["credential"])
    result = cli("merge", "tidied")
    assert (result.status, leaked[:10] in result.out, GITHUB in result.out) == (1, True, False)


def test_a_ref_that_needs_a_new_package_goes_to_a_person_only_if_it_declares_it(cli, repo):
    repo.branch("undeclared", {"calc.py": f"import left_pad\n{CALC['calc.py']}"})
    repo.branch("declared", {"requirements.txt": "left-pad\n"}, start="undeclared")

    assert verify(cli, "undeclared")[0] == 1
    assert verify(cli, "declared") == (3, ["dependencies_changed", "not_installed"])


def test_repeated_and_already_merged_refs_land_once(cli, repo):
    repo.git("branch", "old")
    fix = repo.branch("fix", CALC_FIX)

    first = cli("merge", "fix", "old", "fix", fix, "--json")
    again = cli("merge", "fix", "--json")

    assert (first.status, first.json["merged"]) == (0, ["fix", "old", fix])
    assert (again.status, again.json["commit"], again.json["check_runs"]) == (0, fix, 0)
    assert (repo.git("rev-parse", "main"), repo.git("status", "--porcelain")) == (fix, "")


def test_a_target_that_is_not_checked_out_moves_alone(cli, repo):
    repo.git("branch", "target")
    fix = repo.branch("fix", CALC_FIX)
    repo.write({"calc.py": "# mine\n"})

    assert cli("merge", "fix", "--into", "target").status == 0
    assert repo.git("rev-parse", "target") == fix
    assert repo.git("status", "--porcelain") == "M calc.py"


def test_an_untracked_file_in_the_way_stops_the_merge_and_is_kept(cli, repo):
    repo.branch("notes", NOTES)
    repo.write({"NOTES.md": "Mine.\n"})
    before = repo.git("for-each-ref")

    result = cli("merge", "notes")

    assert (result.status, "NOTES.md" in result.err) == (2, True)
    assert (repo.git("for-each-ref"), (repo.path / "NOTES.md").read_text()) == (before, "Mine.\n")


@pytest.mark.slow
def test_a_target_that_moves_during_the_check_is_tested_again(cli, repo):
    repo.git("branch", "target")
    repo.branch("fix", CALC_FIX)
    pinned = "from calc import double\n\ndef test_square():\n    assert double(5) == 25\n"
    theirs = repo.branch("theirs", {"test_square.py": pinned})
    check = f"git -C {repo.path} branch -f target theirs; {QUICK_CHECK}"

    result = cli("merge", "fix", "--into", "target", check=check)

    assert (result.status, "test_square" in result.out) == (1, True)
    assert repo.git("rev-parse", "target") == theirs


def test_a_held_ref_counts_as_merged_once_the_ref_that_mends_it_lands(cli, repo):
    repo.branch("draft", CALC_FIX | {"requirements.txt": "left-pad\n"})
    repo.branch("final", {"requirements.txt": None}, start="draft")

    result = cli("merge", "draft", "final", "--json")

    assert (result.status, result.json["merged"]) == (0, ["draft", "final"])


def test_a_flaky_test_does_not_shift_the_blame_to_a_good_ref(cli, repo, tmp_path):
    flaky = (
        "import os, calc\n\ndef test_flaky():\n"
        "    if os.path.exists('NOTES.md') and calc.half(4) == 2:\n"
        f"        with open({str(tmp_path / 'runs')!r}, 'a') as runs:\n"
        "            assert runs.write('.') and runs.tell() > 1\n"
    )
    repo.commit({"test_flaky.py": flaky})
    repo.branch("notes", NOTES)
    repo.branch("bad", BROKEN)

    landing = cli("merge", "notes", "bad", "--json").json

    assert (landing["merged"], [each["ref"] for each in landing["rejected"]]) == (
        ["notes"],
        ["bad"],
    )
