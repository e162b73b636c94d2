"""Runs mutmut and cosmic-ray on the functions that a patch changed, one mutant at a time.

Each is given a fresh clone, and told to leave all other code alone.
"""

import json
import os
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from math import inf
from pathlib import Path

import psutil

from orchestrator.gate.behaviour.planning import edited_functions
from orchestrator.gate.reading.patch import File

_ENV = {"PYTHONPATH": "src:."}


def mutmut(files: list[File], venv: Path, folder: Path) -> tuple[float, str]:
    """Its processor time, and what it did."""
    for file in files:
        (folder / file.path).write_text(_with_pragmas(file))
    tops = sorted({file.path.partition("/")[0] for file in files})
    settings = {
        "source_paths": tops,
        "only_mutate": [file.path for file in files],
        "pytest_add_cli_args_test_selection": ["tests"],
    }
    with (folder / "pyproject.toml").open("a") as config:
        config.write(_table("tool.mutmut", settings))
    seconds, ended = _run("mutmut run --max-children 1", venv, folder, inf)
    metas = (json.loads(path.read_text()) for path in folder.glob("mutants/**/*.py.meta"))
    codes = [code for meta in metas for code in meta["exit_code_by_key"].values()]
    return seconds, f"{ended}, {sum(code is not None for code in codes)} of {len(codes)} mutants"


def cosmic_ray(files: list[File], venv: Path, folder: Path, most: float) -> tuple[float, str]:
    """It is stopped after `most` seconds of processor time."""
    lines = {
        json.dumps(file.path): [f"{f.lines[0]}-{f.lines[-1]}" for f in edited_functions(file)]
        for file in files
    }
    settings = {
        "module-path": files[0].path if len(files) == 1 else ".",
        "timeout": 600,
        "excluded-modules": [
            str(path)
            for path in (each.relative_to(folder) for each in folder.glob("**/*.py"))
            if json.dumps(str(path)) not in lines
        ],
        "test-command": "python -m pytest -xq",
    }
    (folder / "cr.toml").write_text(
        _table("cosmic-ray", settings)
        + _table("cosmic-ray.distributor", {"name": "local"})
        + _table("cosmic-ray.filters.line-filter.lines", lines)
    )
    steps = (
        "cosmic-ray init cr.toml cr.db && cr-filter-lines --config cr.toml cr.db"
        " && cosmic-ray exec cr.toml cr.db"
    )
    return _run(steps, venv, folder, most)


def _with_pragmas(file: File) -> str:
    lines, changed = file.new.split("\n"), {f.line for f in edited_functions(file)}
    for symbol in file.new_code.symbols if file.new_code else ():
        if symbol.kind == "function" and symbol.line not in changed:
            colon = next(node for node in symbol.node.children if node.type == ":")
            lines[colon.start_point.row] += "  # pragma: no mutate block"
    return "\n".join(lines)


def _table(name: str, values: dict[str, object] | dict[str, list[str]]) -> str:
    return f"\n[{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in values.items())


def _run(command: str, venv: Path, folder: Path, most: float) -> tuple[float, str]:
    before, log = sum(os.times()[2:4]), folder.with_suffix(".log")
    child = psutil.Popen(
        ["bash", "-c", f"({command}) > {shlex.quote(str(log))} 2>&1"],
        cwd=folder,
        env={**os.environ, **_ENV, "PATH": f"{venv}/bin:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
    )
    while child.poll() is None:
        time.sleep(1)
        with suppress(psutil.Error):
            family = [child, *child.children(recursive=True)]
            if (seconds := sum(sum(each.cpu_times()[:4]) for each in family)) > most:
                for each in family:
                    with suppress(psutil.Error):
                        each.send_signal(signal.SIGKILL)
                child.wait()
                return seconds, "stopped unfinished"
    ended = f"FAILED: {log.read_text()[-1500:]}" if child.returncode else "finished"
    return sum(os.times()[2:4]) - before, ended
