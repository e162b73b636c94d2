"""Long work says its stage and counts its tests, on stderr alone."""

import asyncio
import io

import pytest
from rich.console import Console

from orchestrator.cli.output import stages
from tests.repos import CALC_FIX, PYTEST
from worktrees import progress
from worktrees.checks import counting
from worktrees.confined import Confined


class Screen(io.StringIO):
    """Makes a file once it has shown these words."""

    def __init__(self, words, signal):
        super().__init__()
        self.words, self.signal = words, signal

    def write(self, text):
        if self.words in text:
            self.signal.touch()
        return super().write(text)


@pytest.mark.slow
@pytest.mark.parametrize("terminal", [False, True])
def test_the_count_is_shown_while_a_test_is_still_running(
    cli, repo, tmp_path, monkeypatch, terminal
):
    seen = tmp_path / "seen"
    screen = Screen("testing the change, 3 of 4 tests", seen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(stages, "err", Console(file=screen, force_terminal=terminal, width=200))
    monkeypatch.setattr(stages, "FIRST_LINE_SECONDS", 0.1)
    monkeypatch.setattr(stages, "LONGEST_SILENCE", 0.1)
    waits = f"import os, time\n\n\ndef test_z():\n    while not os.path.exists({str(seen)!r}):\n"
    repo.branch("topic", CALC_FIX | {"test_z.py": waits + "        time.sleep(0.05)\n"})

    result = cli("merge", "topic", "--check", PYTEST, "--no-sandbox", "--json")

    assert result.json["merged"] == ["topic"]
    assert "] merging topic; " in screen.getvalue()
    assert ("\x1b[" in screen.getvalue()) == terminal


def test_a_push_shows_its_stages(cli, repo, tmp_path, monkeypatch):
    screen = Screen("testing the change", tmp_path / "seen")
    monkeypatch.setattr(stages, "err", Console(file=screen, width=200))
    monkeypatch.setattr(stages, "FIRST_LINE_SECONDS", 0.01)
    monkeypatch.setattr(stages, "LONGEST_SILENCE", 0.01)
    waits = f"until [ -e {screen.signal} ]; do sleep 0.05; done"
    update = f"refs/heads/topic {repo.branch('topic', CALC_FIX)} refs/heads/topic {'0' * 40}"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(update.encode())))

    result = cli("hook", "run", "git", "--check", waits, "--no-sandbox")

    assert (screen.signal.exists(), "testing the change" in result.out) == (True, False)


async def test_go_and_cargo_are_counted_and_rubbish_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "POLL_SECONDS", 0.01)
    go = '{"Time":"…","Action":"pass","Package":"p"%s,"Elapsed":0}\n'
    (tmp_path / "go.1.2").write_text(go % ',"Test":"TestA"' + go % "")
    (tmp_path / "cargo.1.2").write_text("test a ... ok\ntest b ... FAILED\ntest c ... ok")
    (tmp_path / "jest.1.jsonl").write_bytes(b'[]\n\xff\n{"case": 1}\n{"planned": [[]]}\n')

    with progress.board() as board:
        async with progress.stage("testing"), counting.counting(Confined(tmp_path), tmp_path):
            while stages.describe(board) == "testing":
                await asyncio.sleep(0.01)
            assert stages.describe(board) == "testing, 3 tests"
    assert board == []
