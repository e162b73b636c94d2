"""This hook puts the other hooks back after tox clears the environment of its commands."""

from __future__ import annotations

import os
import subprocess
from typing import Any


def install(_tox: Any) -> None:
    start = subprocess.Popen.__init__
    ours = {name: value for name, value in os.environ.items() if name.startswith("MERGEWRIGHT_")}

    def start_with_hooks(self: Any, *args: Any, **options: Any) -> None:
        if options.get("env") is not None and "MERGEWRIGHT_TESTING" not in os.environ:
            env = options["env"] = {**options["env"], **ours}
            paths = (ours["MERGEWRIGHT_HOOKS"], env.get("PYTHONPATH"))
            env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            env["PYTHONDONTWRITEBYTECODE"] = "1"
        start(self, *args, **options)

    subprocess.Popen.__init__ = start_with_hooks  # type: ignore[method-assign]
