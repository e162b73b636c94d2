"""Stores as released versions wrote them, which every later version must open.

Each is a SQL dump with a finished run, and one that was killed after its worker's first edit.
From format 2 on, it also has the records of a `verify` and a `merge`.
`python -m tests.durability.old_stores` writes the current format's. Run it once for each format.
"""

import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from orchestrator.store.schema import MIGRATIONS
from tests.durability.machines import Machine
from tests.repos import CALC, Repo
from tests.scenarios.harness import FIX, ISSUE, Play, until
from tests.servers.messages import MessagesServer

DUMPS = Path(__file__).with_name("stores")
ROOT = "@ROOT@"
_CHECK = """\
import os
import runpy

with open(os.environ["MERGEWRIGHT_JUNIT"], "w") as report:
    report.write("<testsuite>")
    for file in sorted(name for name in os.listdir() if name.startswith("test_")):
        for name, test in runpy.run_path(file).items():
            if name.startswith("test_"):
                report.write(f'<testcase classname="{file[:-3]}" name="{name}" file="{file}">')
                try:
                    test()
                except AssertionError:
                    report.write("<failure/>")
                report.write("</testcase>")
    report.write("</testsuite>")
"""


def repository(root):
    """The dumps name its commit, so neither its files nor its dates may change."""
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T00:00:00Z")
    with mock.patch.dict(os.environ, dates):
        return Repo(root / "old", CALC | {"check.py": _CHECK})


def restore(dump, root):
    """Put the store in `root`/home, and give the repository that its runs are about."""
    (root / "home").mkdir()
    with closing(sqlite3.connect(root / "home" / "state.db")) as store:
        store.executescript(dump.replace(ROOT, str(root)))
        store.execute("PRAGMA journal_mode = WAL")
    return repository(root)


def _write(root):
    play, command = Play(), ["fix", ISSUE, "--check", "python3 -SB check.py", "--no-sandbox"]
    with (
        MessagesServer(play, thinking=False) as model,
        Machine(root / "home", repo := repository(root), model.url) as machine,
    ):
        play.server = model
        fixed = machine(*command, "--json").json
        assert machine("verify", fixed["branch"], *command[2:]).status == 0
        repo.git("branch", "target")
        assert machine("merge", fixed["branch"], "--into", "target", *command[2:]).status == 0
        play["worker"] = [FIX[0], play.held(FIX[1])]
        machine.start(*command)
        until(lambda: len(play.calls("worker", step=1)) == 2)
    run = machine.runs()[-1]
    with closing(sqlite3.connect(root / "home" / "state.db")) as store:
        # The dump stands alone, so the work goes into it as it would in a fleet.
        kept = store.execute("SELECT id, object FROM checkpoints WHERE run = ?", [run.id])
        for row, name in kept.fetchall():
            packing = ["git", "-C", run.mirror, "pack-objects", "--quiet", "--revs", "--stdout"]
            pack = subprocess.check_output(packing, input=f"{name}\n".encode())
            store.execute("UPDATE checkpoints SET pack = ? WHERE id = ?", [pack, row])
        dump = "\n".join(store.iterdump()).replace(str(root), ROOT)
    DUMPS.mkdir(exist_ok=True)
    (DUMPS / f"format-{len(MIGRATIONS)}.sql").write_text(dump + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        _write(Path(folder).resolve())
