import pytest

from worktrees.scope import in_scope, matches


@pytest.mark.parametrize("glob", ["**", "*", ".", "src", "src/", "./src", "src/**", "*.py"])
def test_globs_that_cover_a_nested_file(glob):
    assert matches([glob], "src/deep/a.py")


@pytest.mark.parametrize("glob", ["sr", "src/*.py", "./deep", "", "!", "src\\", "docs/"])
def test_globs_that_do_not(glob):
    assert not matches([glob], "src/deep/a.py")


def test_a_path_with_brackets_matches_itself():
    assert matches(["app/[id]/"], "app/[id]/page.tsx")


def test_lock_files_are_in_every_scope():
    assert in_scope(["docs"], "web/package-lock.json")
    assert not in_scope(["docs"], "web/package.json")
