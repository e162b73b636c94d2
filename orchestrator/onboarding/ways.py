"""`Ways` lists the commands that `init` tries, in order."""

from dataclasses import dataclass, field

from orchestrator.onboarding.trial import candidates
from worktrees.checks.detect import alternatives, bare_runners, without_linters
from worktrees.checks.detect_ci import ci_projects
from worktrees.errors import ProjectError
from worktrees.git.mirror import Mirror
from worktrees.project import Project

_MOST_CI_JOBS = 2


@dataclass(frozen=True)
class Ways:
    detected: list[Project]
    """One check, on different packages."""
    others: list[Project] = field(default_factory=list)
    """What the project's CI runs, and the runners-up of detection."""
    last_resorts: list[Project] = field(default_factory=list)
    trimmed: frozenset[tuple[str, ...]] = frozenset()
    """The checks that are a test script less its linters."""

    @classmethod
    async def find(cls, mirror: Mirror, given: Project, *, for_ci: bool) -> "Ways":
        if given.check:
            return cls(await candidates(mirror, given, for_ci=for_ci))
        commit = await mirror.resolve(None)
        jobs = (await ci_projects(mirror, commit))[:_MOST_CI_JOBS]
        try:
            detected = await candidates(mirror, given, for_ci=for_ci)
        except ProjectError:
            if not jobs:
                raise
            detected = []
        fullest = max(detected, key=lambda each: each.setup, default=given)
        whole = [
            *detected,
            *(_set_up(job, given.setup or job.setup or fullest.setup) for job in jobs),
            *await alternatives(mirror, commit, _set_up(given, fullest.setup)),
        ]
        lean = [await without_linters(mirror, commit, each) for each in whole]
        return cls(
            lean[: len(detected)],
            lean[len(detected) :],
            [fullest, *await bare_runners(mirror, commit, fullest)] if detected else [],
            frozenset({each.check for each in lean} - {each.check for each in whole}),
        )

    @property
    def likeliest(self) -> Project:
        return max(self.detected or self.others, key=lambda each: each.setup)


def _set_up(project: Project, setup: str) -> Project:
    return project.model_copy(update={"setup": setup})
