"""Runs `init`, `verify` and a scripted `fix` on five published projects, in the sandbox.

    python -m benchmarks.large_projects [NAME...]

Each gets a small bug, and the worker applies a known patch, so this is not a resolve rate.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.corpus import corpus
from benchmarks.large_projects.projects import PROJECTS, Project
from tests.repos import Repo
from tests.scenarios.harness import PROGRAM, Play, bash, finish
from tests.servers.messages import MessagesServer

IGNORED = "\n__pycache__/\n*.egg-info/\n*.so\n/env/\nnode_modules/\ncoverage/\n"


def download(project: Project) -> Path:
    archive = corpus.CACHE / "sdists" / project.archive
    archive.parent.mkdir(parents=True, exist_ok=True)
    if not archive.exists() and archive.suffix == ".tgz":
        release = "@".join(archive.stem.rsplit("-", 1))
        corpus.run("npm", "pack", "--pack-destination", archive.parent, release)
    elif not archive.exists():
        archive.write_bytes(corpus.download(Path(sys.executable), project.name, archive.name))
    if hashlib.sha256(archive.read_bytes()).hexdigest() != project.sha256:
        raise RuntimeError(f"sha256 mismatch for {archive}")
    return archive


def build(project: Project, folder: Path) -> Repo:
    """A checkout whose `main` has the bug, and whose `repair` has the fix and its test."""
    with tarfile.open(download(project)) as tar:
        tar.extractall(folder / "unpacked", filter="data")
    repo = Repo(next((folder / "unpacked").iterdir()).rename(folder / project.name))
    with (repo.path / ".gitignore").open("a") as file:
        file.write(IGNORED)
    right = (repo.path / project.source).read_text()
    assert right.count(project.right) == 1
    repo.write(project.files | {project.source: right.replace(project.right, project.wrong)})
    corpus.run("bash", "-c", f"cd {shlex.quote(str(repo.path))} && {project.install or 'true'}")
    repo.commit({})
    repo.branch("repair", dict([(project.source, right), project.test]))
    return repo


def mergewright(env: dict[str, str], repo: Repo, *words: str) -> dict[str, Any]:
    started = time.monotonic()
    command = [PROGRAM, *words, "--json"]
    done = subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)
    if not done.stdout:
        raise RuntimeError(f"{words[0]} exited {done.returncode}:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout) | {"took": f"{time.monotonic() - started:.0f} s"}


def measure(project: Project, folder: Path) -> bool:
    repo, play = build(project, folder), Play()
    patch = repo.git("diff", "main", "repair") + "\n"
    play["worker"] = [bash(f"printf %s {shlex.quote(patch)} | git apply"), finish()]
    with MessagesServer(play) as server:
        env = os.environ | {
            "MERGEWRIGHT_HOME": str(folder / "home"),
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "local",
        }
        if project.active:
            env["VIRTUAL_ENV"] = str((repo.path / project.active).resolve())
            env["PATH"] = f"{env['VIRTUAL_ENV']}/bin:{env['PATH']}"
        init = mergewright(env, repo, "init")
        print(f"{project.name}: {len(repo.git('ls-files').splitlines())} files")
        print(*(f"  {key} = {init[key]}" for key in ("setup", "build", "check")), sep="\n")
        print(
            f"  init   {init['took']}: {init['tests_run']} tests in {init['seconds']:.0f} s, "
            f"{len(init['failing'])} red",
            flush=True,
        )
        verify = mergewright(env, repo, "verify", "repair", "--no-review")
        print(f"  verify {verify['took']}: {verify['verdict']}, {describe(verify)}", flush=True)
        fix = mergewright(env, repo, "fix", f"There is a bug in {project.source}.")
        exact = bool(fix["branch"]) and not repo.git("diff", "repair", fix["branch"])
        print(f"  fix    {fix['took']}: {fix['state']}, exact patch: {exact}, {describe(fix)}")
    proven = all(each["proof"]["fail_to_pass"] for each in (verify, fix))
    return proven and exact and (verify["verdict"], fix["state"]) == ("accepted", "done")


def describe(result: dict[str, Any]) -> str:
    kinds = sorted({finding["kind"] for finding in result["findings"]})
    return f"{len(result['proof']['fail_to_pass'])} proving, findings: {' '.join(kinds) or 'none'}"


def main() -> int:
    results = []
    for project in PROJECTS:
        if project.name in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                try:
                    results.append(measure(project, Path(folder)))
                except RuntimeError as error:
                    print(f"{project.name}: {error}", flush=True)
                    results.append(False)
    print(f"{sum(results)} of {len(results)} ended as they should")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
