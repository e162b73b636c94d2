"""Hunk headers are read as ranges of lines, counted from 0."""

from worktrees.git.hunk_headers import Hunk, parse_hunks


def test_counts_that_are_left_out_or_zero():
    diff = "@@ -3 +3,2 @@ def f():\n-a\n+b\n+@@ -1 +1 @@\n@@ -7,2 +7,0 @@\n-c\n-d\n"
    replaced, removed = parse_hunks(diff)
    assert replaced == Hunk(range(2, 3), range(2, 4))
    assert (removed.old, removed.new.start, len(removed.new)) == (range(6, 8), 7, 0)
