"""A gate on a real repository, and patches made without one."""

import asyncio
import difflib

from orchestrator.gate.findings import Weight
from orchestrator.gate.gate import Gate
from orchestrator.gate.reading.patch import File, Hunk, Patch
from orchestrator.gate.reading.roles import role_of
from orchestrator.gate.rules.credentials import find_secrets
from orchestrator.gate.rules.inspection import inspect_patch
from tests.repos import PYTEST, Repo
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

# Loading the developer's own pytest plugins would double the time of every run.
CHECK = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTEST}"


class Bench:
    @classmethod
    async def open(cls, folder, files, *, hunk_seconds=0, sandbox=False, **project):
        self = cls()
        self.repo = Repo(folder / "repo", files)
        self.mirror = await Mirror.open(str(self.repo.path), folder / "home")
        self.base = await self.mirror.resolve("main")
        project = Project(**{"check": CHECK} | project)
        pool = await Pool.open(self.mirror, self.base, project, SandboxOptions(enabled=sandbox))
        self.cache = folder / "baselines"
        self.new_gate = lambda: Gate(
            pool,
            self.cache,
            timeout=400,
            hunk_seconds=hunk_seconds,
            limiter=asyncio.Semaphore(2),
        )
        self.gate = self.new_gate()
        return self

    async def commit(self, files):
        data = {path: None if text is None else text.encode() for path, text in files.items()}
        tree = await self.mirror.replace(self.base, data)
        return await self.mirror.commit(tree, [self.base], "Change")

    async def judge(self, files, **options):
        return await self.gate.judge(self.base, await self.commit(files), **options)


def kinds(findings, *, notes=False):
    findings = getattr(findings, "findings", findings)
    return {finding.kind for finding in findings if notes or finding.weight is not Weight.NOTE}


def patch_of(before, after):
    files = []
    for path, new in after.items():
        old = before.get(path)
        matcher = difflib.SequenceMatcher(None, (old or "").splitlines(), (new or "").splitlines())
        hunks = tuple(
            Hunk(range(a, b), range(c, d))
            for tag, a, b, c, d in matcher.get_opcodes()
            if tag != "equal"
        )
        role = role_of(path, old or "", new or "", Project())
        data = [None if text is None else text.encode() for text in (old, new)]
        files.append(File(path, path, *data, role, "100644", hunks, old is None))
    return Patch("base", "candidate", tuple(files))


def read(before, after, *, scope=("**",), **project):
    patch = patch_of(before, after)
    return inspect_patch(patch, Project(**project), scope, find_secrets(patch), {})
