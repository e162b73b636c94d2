"""This benchmark judges a set of labelled patches with `verify --no-review`, and scores the gate.

    python -m benchmarks.blind_patches SET [BRANCH...]

A set is a folder here: a `git fast-export` of each project, with a branch for each patch, and
`labels.json`. A model wrote and labelled them. Needs vitest and go on PATH.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.replay import verify
from tests.repos import PYTEST, Repo

CHECKS = {"py": PYTEST, "ts": "vitest run", "go": "go test ./..."}


def unpack(export: Path, folder: Path) -> None:
    repo = Repo(folder)
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=folder, input=export.read_bytes(), check=True
    )
    repo.git("reset", "--hard", "main")


def main(name: str, *branches: str) -> None:
    patches = Path(__file__).with_name(name)
    scores: dict[str, Counter] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        for export in patches.glob("*.git-export"):
            unpack(export, Path(folder, export.stem))
        for patch in json.loads((patches / "labels.json").read_bytes()):
            repo, branch = Path(patch["repo"]).name, patch["branch"]
            if branches and branch not in branches:
                continue
            result = verify(f"{folder}/{repo}", branch, "main", CHECKS[repo], f"{folder}/home")
            group = f"{patch['label']} {patch['visible' if patch['label'] == 'bad' else 'kind']}"
            scores[group][result["verdict"]] += 1
            kinds = {each["kind"] for each in result["findings"] if each["weight"] != "note"}
            print(repo, branch, f"({group})", result["verdict"], *sorted(kinds), flush=True)
    for group, verdicts in sorted(scores.items()):
        print(f"{group}: {', '.join(f'{n} {verdict}' for verdict, n in verdicts.most_common())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
