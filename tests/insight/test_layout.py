"""Diffs and timelines."""

from orchestrator.insight.diff import Line, parse_diff
from orchestrator.insight.story import Story
from orchestrator.insight.timeline import lay_out
from orchestrator.records.run import Hop
from tests.insight.records import made_up


def test_a_diff_is_split_into_files_and_numbered(repo):
    repo.commit({"a b/c.txt": "one\n-- two\nthree\n", "old.txt": "kept\n"})
    moved = {"old.txt": None, "new.txt": "kept\n"}
    repo.commit({"a b/c.txt": "one\ndiff --git x\nthree\n", "x.bin": b"\0", **moved})

    edited, renamed, binary = parse_diff(repo.git("diff", "HEAD~", "HEAD"))

    assert [edited.path, renamed.path, binary.path] == ["a b/c.txt", "new.txt", "x.bin"]
    assert edited.lines[2:] == [
        Line("removed", "--- two", old=2),
        Line("added", "+diff --git x", new=2),
        Line("context", " three", 3, 3),
    ]
    assert binary.lines[-1].text.startswith("Binary files")


def test_parallel_hops_overlap_and_a_long_wait_is_left_out():
    run = made_up("a")
    other = run.jobs[0].model_copy(deep=True)
    other.contract = other.contract.model_copy(update={"id": "other"})
    run.jobs[0].hops = [Hop(started=100, ended=110), Hop(started=3720, ended=3740)]
    other.hops = [Hop(started=100, ended=120)]
    run.jobs.append(other)

    laid = lay_out(Story(run, False, [], "", "", {}, []))

    places = {lane: [(bar.left, bar.width) for bar in bars] for lane, bars in laid.lanes.items()}
    assert places == {"fix": [(0, 25), (50, 50)], "other": [(0, 50)]}
    assert (laid.seconds, laid.skipped) == (40, 3600)
