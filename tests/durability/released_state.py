"""This module saves and restores a state folder that a released version wrote.

The folder holds a finished run, one that waits for approval of its plan, and one that was killed
after its worker's first edit. To add a release, install it elsewhere and run
`python -m tests.durability.released_state PATH/TO/ITS/mergewright`.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.durability.machines import Machine
from tests.durability.old_stores import DUMPS, ROOT, repository, restore
from tests.scenarios.harness import FIX, ISSUE, Play, until
from tests.servers.messages import MessagesServer
from worktrees.git.mirror import Mirror

RELEASES = sorted(DUMPS.glob("mergewright-*"))
_MIRROR = "@MIRROR@"


def _mirror_name(root):
    """It follows from the repository's path."""
    return Mirror(str(root / "old"), root / "home", None, None).name


def restore_folder(release, root):
    """Put the folder in `root`/home, and give the repository that its runs are about."""
    dump, files = (
        (release / name).read_text().replace(_MIRROR, _mirror_name(root))
        for name in ("state.sql", "files.json")
    )
    repo = restore(dump, root)
    for name, content in json.loads(files.replace(ROOT, str(root))).items():
        if content is None:
            (root / "home" / name).mkdir()
        else:
            (root / "home" / name).write_bytes(content.encode("latin-1"))
    return repo


def _make_runs(program, root):
    play = Play()
    command = [program, "fix", ISSUE, "--check", "python3 -SB check.py", "--no-sandbox"]
    with MessagesServer(play, thinking=False) as model:
        play.server = model
        machine = Machine(root / "home", repository(root), model.url)
        place = {"env": machine.environment, "cwd": machine.repo.path}
        assert subprocess.call(command, **place) == 0
        assert subprocess.call([*command, "--approve-plan"], **place) == 3
        play["worker"] = [FIX[0], play.held(FIX[1])]
        with subprocess.Popen(command, **place) as process:
            until(lambda: len(play.calls("worker", step=1)) == 2)
            process.kill()
        play.release.set()


def _save(root, release):
    """The database becomes SQL. Each other file's bytes become a string, and a folder null."""
    home = root / "home"
    with closing(sqlite3.connect(home / "state.db")) as store:
        dump = "\n".join(store.iterdump())
    files = {
        str(path.relative_to(home)): None if path.is_dir() else path.read_bytes().decode("latin-1")
        for path in sorted(home.rglob("*"))
        if not path.name.startswith("state.db")
    }
    release.mkdir(exist_ok=True)
    for name, text in (("state.sql", dump), ("files.json", json.dumps(files, indent=0))):
        portable = text.replace(str(root), ROOT).replace(_mirror_name(root), _MIRROR)
        (release / name).write_text(portable + "\n")


if __name__ == "__main__":
    program = Path(sys.argv[1]).absolute()
    version = subprocess.check_output([program, "--version"], text=True)
    with tempfile.TemporaryDirectory() as folder:
        _make_runs(program, Path(folder).resolve())
        _save(Path(folder).resolve(), DUMPS / "-".join(version.split()))
