"""The commits before a tip are searched for credentials: removing one does not unpublish it."""

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.contents import Allowance
from orchestrator.gate.reading.patch import Patch, load_files
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.rules.credentials import check_credentials, find_secrets
from orchestrator.gate.rules.paths import check_unread
from worktrees.git.mirror import Mirror
from worktrees.project import Project

MAX_COMMITS = 100
MAX_HISTORY_BYTES = 40_000_000


async def check_history(mirror: Mirror, project: Project, base: str, tip: str) -> list[Finding]:
    span = f"--max-count={MAX_COMMITS + 1}", "--no-merges", "--min-parents=1", f"{base}..{tip}"
    commits = (await mirror.git("rev-list", *span)).split()
    findings: list[Finding] = []
    if len(commits) > MAX_COMMITS:
        what = f"Only the last {MAX_COMMITS} commits were searched for credentials."
        findings.append(Kind.UNREAD.found(what))
    allowance = Allowance(MAX_HISTORY_BYTES)
    for commit in commits[:MAX_COMMITS]:
        if commit != tip:
            files = await load_files(mirror, project, f"{commit}^", commit, allowance)
            findings += await in_background(_check, Patch(f"{commit}^", commit, files))
    return findings


def _check(patch: Patch) -> list[Finding]:
    when = f" in commit {patch.candidate[:10]}"
    return [*check_credentials(patch, find_secrets(patch), when), *check_unread(patch, when)]
