"""Squashing and rebasing, beside what plain git makes, and accepting holds."""

import pytest

from orchestrator import api
from tests.changes.test_installing import bump
from tests.repos import CALC, QUICK_CHECK
from tests.scenarios.conftest import cli  # noqa: F401

HISTORY = ("log", "--format=%T %an %ae %ad%n%B", "--date=raw")
WITHOUT_HALF = {
    "calc.py": CALC["calc.py"].replace("x / 2", "x / 3"),
    "test_calc.py": CALC["test_calc.py"].partition("\n\ndef test_half")[0],
}
WORKFLOW = ".github/workflows/ci.yml"


@pytest.fixture
def merge(repo):
    repo.git("config", "user.name", "Ada")
    repo.git("config", "user.email", "ada@example.invalid")
    return lambda *refs, **flags: api.merge(
        refs, repo=repo.path, check=QUICK_CHECK, no_sandbox=True, **flags
    )


def by(repo, name, files, message):
    repo.write(files)
    repo.git("add", "--all")
    who = f"--author={name} <{name.lower()}@example.invalid>", "--date=@1700000000 +0530"
    repo.git("commit", "--allow-empty", "--cleanup=verbatim", *who, "-m", message)
    return repo.git("rev-parse", "HEAD")


@pytest.fixture
def topic(repo):
    """Two authors, an empty commit, a merge, and two changes that main has made as well."""
    repo.git("checkout", "-b", "topic")
    by(repo, "Zoë", {"a.md": "one\n"}, "Add a\n\n# Why\n---\nBecause.")
    picked = by(repo, "Bo", {"b.md": "one\n"}, "Add b")
    by(repo, "Bo", {}, "Mark the spot")
    by(repo, "Bo", {"c.md": "one\n"}, "Add c")
    repo.git("checkout", "main")
    repo.commit({"early.md": "one\n"})
    repo.git("checkout", "topic")
    repo.git("merge", "--no-edit", "main")
    by(repo, "Zoë", {"a.md": "two\n"}, "Change a")
    repo.git("checkout", "main")
    repo.git("cherry-pick", picked)
    repo.commit({"c.md": "one\n", "late.md": "one\n"})


@pytest.mark.slow
async def test_a_rebase_makes_the_commits_that_git_makes(repo, topic, merge):
    repo.git("checkout", "-b", "by-git", "topic")
    repo.git("rebase", "main")
    repo.git("checkout", "main")

    landing = await merge("topic", method="rebase")

    assert repo.git(*HISTORY, "main") == repo.git(*HISTORY, "by-git")
    assert repo.git("log", "--format=%cn", f"{landing.start}..main").split() == ["Ada"] * 3


@pytest.mark.slow
async def test_a_squash_has_gits_files_and_loses_no_author_or_message(repo, topic, merge):
    repo.git("merge", "--squash", "topic")
    tree = repo.git("write-tree")
    repo.git("reset", "--hard")

    landing, again = await merge("topic", method="squash"), await merge("topic", method="squash")

    said = repo.git("log", "-1", "--format=%T %P %an %ad %cn%n%B", "--date=raw")
    assert said.startswith(f"{tree} {landing.start} Zoë 1700000000 +0530 Ada\nAdd a\n\n# Why\n")
    assert said.endswith("Add c\n\nChange a\n\nCo-authored-by: Bo <bo@example.invalid>")
    assert (again.merged, again.commit) == (["topic"], landing.commit)


@pytest.mark.parametrize("method", ["squash", "rebase"])
async def test_a_ref_may_build_on_an_earlier_one_and_a_conflict_is_named(repo, merge, method):
    repo.branch("first", {"a.md": "one\n"})
    repo.branch("second", {"a.md": "two\n"}, "first")
    repo.branch("rival", {"a.md": "three\n"})
    repo.commit({"b.md": "one\n"})

    landing = await merge("first", "rival", "second", method=method)

    assert repo.git("log", "--format=%s", f"{landing.start}..").split() == ["second", "first"]
    assert [(each.ref, each.outcome) for each in landing.rejected] == [("rival", "conflict")]


async def test_a_rebase_is_held_for_an_edit_that_only_a_dropped_merge_undid(repo, merge):
    repo.branch("topic", {WORKFLOW: "on: push\n", "a.md": "one\n"})
    repo.commit({"b.md": "one\n"})
    repo.git("checkout", "topic")
    repo.git("merge", "--no-commit", "main")
    repo.commit({WORKFLOW: None})
    repo.git("checkout", "main")

    (refusal,) = (await merge("topic", method="rebase")).rejected

    assert [each.kind for each in refusal.findings] == ["protected_path"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
async def test_only_the_commit_that_needed_accepting_says_who_accepted_what(repo, merge, method):
    repo.branch("held", WITHOUT_HALF | {WORKFLOW: "on: push\n"})
    repo.branch("plain", {"a.md": "one\n"})
    kinds = ["test_deleted", "protected_path", "test_skipped"]

    landing = await merge("held", "plain", method=method, accept=kinds)

    said = repo.git("log", "--first-parent", "--format=>%(trailers:key=Accepted-by)").split(">", 2)
    assert (landing.merged, said[1]) == (["held", "plain"], "\n")
    assert said[2] == "Accepted-by: Ada <ada@example.invalid> (protected_path, test_deleted)\n\n>"
    assert [each.ref for each in landing.accepted] == ["held"]


@pytest.mark.slow
async def test_a_hold_that_only_the_tests_show_is_put_down_to_its_ref(repo, merge):
    repo.branch("plain", {"a.md": "one\n"})
    repo.branch("held", WITHOUT_HALF)
    repo.branch("other", {WORKFLOW: "on: push\n"})

    landing = await merge("plain", "held", "other", method="squash", accept="test_deleted")

    assert (landing.merged, landing.rejected[0].outcome) == (["plain", "held"], "held")
    assert repo.git("log", "--grep=^Accepted-by", "--format=%s") == "held"


@pytest.mark.slow
async def test_accepting_costs_no_more_check_runs_and_lifts_no_veto_of_the_policy(repo, merge):
    repo.commit({"mergewright.toml": '[policy]\nprotected_path = "veto"\n'})
    repo.branch("held", WITHOUT_HALF)
    repo.branch("vetoed", {WORKFLOW: "on: push\n"})
    await merge("held")  # So that the base's results are cached for both of the calls below.
    refused = await merge("held")

    landing = await merge("held", "vetoed", accept=["test_deleted", "protected_path"])

    assert (landing.merged, landing.check_runs) == (["held"], refused.check_runs)
    assert landing.rejected[0].outcome == "vetoed"


@pytest.mark.parametrize(("version", "merged"), [("21.4", ["topic"]), ("24.2", [])])
async def test_accepted_packages_land_only_if_the_tests_pass_on_them(repo, merge, version, merged):
    bump(repo, version)

    assert (await merge("topic", accept="dependencies_changed")).merged == merged
    assert ("(dependencies_changed)" in repo.git("log", "-1")) == bool(merged)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--accept newly_red", "a veto cannot be accepted"),
        ("--accept test-deleted", "Did you mean `test_deleted`?"),
        ("--accept not_installed", "--accept dependencies_changed"),
        ("--accept dependencies_changed", "this project has none"),
        ("--method octopus", "merge, squash, rebase"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_test_runs(cli, repo, flags, said):  # noqa: F811
    result = cli("merge", "main", "--no-sandbox", "--check", "false", *flags.split())

    assert (result.status, said in result.err) == (2, True)
