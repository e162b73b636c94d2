"""`SetupTrial` finds commands that test a repository, by running them as the gate would."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.changes.repositories import Repositories
from orchestrator.config.settings import Settings
from orchestrator.gate.running.baseline import Baseline
from orchestrator.records.request import Target
from worktrees.checks.detect import detect, suggest_setup
from worktrees.checks.layout import is_test_file
from worktrees.dependencies import is_dependency_folder
from worktrees.errors import SetupError
from worktrees.git.mirror import Mirror
from worktrees.project import Project


@dataclass(frozen=True)
class SetupTrial:
    project: Project
    baseline: Baseline
    warnings: tuple[str, ...]

    @property
    def passing(self) -> int:
        return self.baseline.tests_run - len(self.baseline.failing)

    @property
    def summary(self) -> str:
        ran, failing = self.baseline.tests_run, self.baseline.failing
        if not ran:
            ending = "fails" if failing else "ends well"
            return f"The check {ending}, and names no test that ran."
        text = f"{ran} test{'s' * (ran != 1)} ran in {self.baseline.seconds:.1f} s."
        if failing:
            text += f" Failing already, and held against no change: {len(failing)}"
            text += f" ({', '.join(failing[:3])}{', …' * (len(failing) > 3)})."
        return text


async def try_target(repositories: Repositories, mirror: Mirror, target: Target) -> SetupTrial:
    """Run `setup`, `build` and `check` on the base. The gate keeps the result."""
    async with repositories.open(mirror, target) as repository:
        baseline = await repository.gate.baseline(target.base)
        return SetupTrial(target.project, baseline, (*mirror.warnings, *repository.pool.warnings))


async def candidates(mirror: Mirror, given: Project, *, for_ci: bool) -> list[Project]:
    """What to try, in order: on the packages that are installed, then with a `setup` line."""
    commit = await mirror.resolve(None)
    setup = given.setup or await suggest_setup(mirror, commit)
    setups = [setup] if for_ci or given.setup or not setup else ["", setup]
    installed = mirror.checkout and any(map(is_dependency_folder, mirror.checkout.iterdir()))
    if not (installed or any(is_test_file(path, given) for path in await mirror.files(commit))):
        setups.reverse()  # With no tests yet, no trial would show that packages are missing.
    projects = [
        await detect(mirror, commit, given.model_copy(update={"setup": each})) for each in setups
    ]
    return sorted(projects, key=_borrows_our_python)


async def best_trial(
    settings: Settings, mirror: Mirror, projects: list[Project], tell: Callable[[str], None]
) -> SetupTrial:
    """The first with no red test, or else the one with the most green."""
    repositories, base = Repositories(settings), await mirror.resolve(None)
    trials: list[SetupTrial] = []
    errors: dict[str, SetupError] = {}
    for project in projects:
        tell(f"trying: {' && '.join(filter(None, (project.setup, project.build, *project.check)))}")
        target = Target(
            repo=mirror.source,
            base=base,
            project=project,
            limits=settings.limits,
            sandbox=settings.sandbox.enabled,
        )
        try:
            trial = await try_target(repositories, mirror, target)
        except SetupError as error:
            tell(error.cause.partition("\n")[0])
            errors[project.setup] = error
            continue
        if not trial.baseline.failing:
            return trial
        tell(trial.summary)
        trials.append(trial)
    if not trials:
        raise errors[max(errors)]  # The attempt that had a `setup` got the furthest.
    return max(trials, key=lambda trial: trial.passing)


def _borrows_our_python(project: Project) -> bool:
    """Mergewright's own packages may happen to suit the tests, but not on the next machine."""
    if project.setup or sys.prefix == sys.base_prefix:
        return False
    words = (word.strip("'") for command in project.check for word in command.split())
    pythons = (shutil.which(word) for word in words if "python" in word)
    return any(path and path.startswith(f"{sys.prefix}/") for path in pythons)
