"""Real git repositories for tests."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q"
QUICK_CHECK = shlex.join([sys.executable, "-ISB", str(Path(__file__).with_name("quick_check.py"))])
IDENTITY = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Test"), ("EMAIL", "test@example.invalid"))
}

# A project with one bug: double(3) gives 9.
CALC = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n.env\n",
    "calc.py": "def double(x):\n    return x * x\n\n\ndef half(x):\n    return x / 2\n",
    "test_calc.py": (
        "from calc import double, half\n\n\n"
        "def test_double_two():\n    assert double(2) == 4\n\n\n"
        "def test_half():\n    assert half(4) == 2\n"
    ),
}
CALC_FIX = {
    "calc.py": CALC["calc.py"].replace("x * x", "x * 2"),
    "test_double.py": (
        "from calc import double\n\n\ndef test_double_three():\n    assert double(3) == 6\n"
    ),
}


class Repo:
    def __init__(self, path, files=None):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--template=", "--initial-branch=main")
        if files:
            self.commit(files)

    def git(self, *args):
        env = os.environ | IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull}
        done = subprocess.run(["git", *args], cwd=self.path, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def write(self, files):
        """Write text or bytes to each path, or delete it where the value is None."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, name, files, start="main"):
        """Commit files on a new branch, and return to main."""
        self.git("checkout", "-b", name, start)
        commit = self.commit(files, name)
        self.git("checkout", "main")
        return commit

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()
