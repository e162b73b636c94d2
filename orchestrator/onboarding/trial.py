"""`SetupTrial` finds commands that test a repository, by running them as the gate would."""

import asyncio
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from orchestrator.changes.repositories import Repositories
from orchestrator.config.settings import Settings
from orchestrator.gate.running.baseline import Baseline
from orchestrator.records.request import Target
from worktrees.checks.detect import detect, suggest_setup
from worktrees.checks.layout import is_test_file
from worktrees.dependencies import is_dependency_folder
from worktrees.errors import InstallError, ProjectError
from worktrees.git.mirror import Mirror
from worktrees.project import Project

_SHOWN_LINES = 12
_TICK_SECONDS = 15


@dataclass(frozen=True)
class SetupTrial:
    project: Project
    baseline: Baseline
    warnings: tuple[str, ...]

    @property
    def passing(self) -> int:
        return self.baseline.tests_run - len(self.baseline.failing)

    @property
    def proves_packages(self) -> bool:
        return self.passing > 0 and not self.baseline.failing

    def must_work(self) -> None:
        """A few red tests among green ones are the project's own. Any other failure is refused."""
        failing, code = self.baseline.failing, self.baseline.exit_code
        if failing and self.passing <= 0:
            cause = "The check fails, and no test passes."
        elif code and not failing:
            cause = f"The check exits with {code}, though it names no test that fails."
        else:
            return
        tail = "\n".join(self.baseline.output.strip().splitlines()[-_SHOWN_LINES:])[-1500:]
        raise ProjectError(f"{cause}\n{tail}\n")

    @property
    def summary(self) -> str:
        ran, failing = self.baseline.tests_run, self.baseline.failing
        if not ran:
            ending = "fails" if failing or self.baseline.exit_code else "ends well"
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
    settings: Settings,
    mirror: Mirror,
    projects: list[Project],
    tell: Callable[[str], None],
    others: Sequence[Project] = (),
    last_resorts: Sequence[Project] = (),
) -> SetupTrial:
    """Of the trials that work, the first of those in which the most tests pass.

    `projects` are one check on different packages, so they are tried only until one is green.
    `last_resorts` are tried only while nothing works.
    """
    search = _Search(settings, mirror, tell)
    for project in projects:
        if await search.attempt(project):
            break
    for project in others:
        if green := next((each.project for each in search.trials if each.proves_packages), None):
            if _same_check(project, green):
                continue
            project = project.model_copy(update={"setup": green.setup})
        await search.attempt(project)
    for project in last_resorts:
        if not any(trial.passing > 0 for trial in search.trials):
            await search.attempt(project)
    return search.best()


class _Search:
    def __init__(self, settings: Settings, mirror: Mirror, tell: Callable[[str], None]) -> None:
        self._settings, self._mirror, self._tell = settings, mirror, tell
        self._repositories = Repositories(settings)
        self._tried: list[Project] = []
        self._errors: list[tuple[Project, ProjectError]] = []
        self.trials: list[SetupTrial] = []

    async def attempt(self, project: Project) -> bool:
        """Whether it ran with nothing red."""
        if project in self._tried or self._cannot_install(project):
            return False
        self._tried.append(project)
        steps = filter(None, (project.setup, project.build, "; ".join(project.check)))
        self._tell(f"trying: {' && '.join(steps)}")
        target = Target(
            repo=self._mirror.source,
            base=await self._mirror.resolve(None),
            project=project,
            limits=self._settings.limits,
            sandbox=self._settings.sandbox.enabled,
        )
        ticking = asyncio.create_task(self._tick())
        try:
            trial = await try_target(self._repositories, self._mirror, target)
            trial.must_work()
        except ProjectError as error:  # Other commands would not mend any other kind.
            first, *rest = error.cause.strip().splitlines()
            for line in (first, *(f"  {line}" for line in rest[-_SHOWN_LINES:])):
                self._tell(line)
            self._errors.append((project, error))
            return False
        finally:
            ticking.cancel()
        self._tell(trial.summary)
        self.trials.append(trial)
        return not trial.baseline.failing

    def best(self) -> SetupTrial:
        best = max(self.trials, key=lambda trial: trial.baseline.distinct_passes, default=None)
        failed_setups = [error for project, error in self._errors if project.setup]
        if best is None:  # An attempt that had a `setup` got the furthest.
            raise (failed_setups or [self._errors[0][1]])[0]
        # Without its packages a check may end well only because it found nothing to run.
        if failed_setups and not best.project.setup and best.passing <= len(best.baseline.failing):
            raise failed_setups[0]
        return best

    def _cannot_install(self, project: Project) -> bool:
        """Whether its `setup` begins with one that failed, which may have taken minutes."""
        failed = (each.setup for each, error in self._errors if isinstance(error, InstallError))
        return any(f"{project.setup} && ".startswith(f"{setup} && ") for setup in failed)

    async def _tick(self) -> None:
        for seconds in count(_TICK_SECONDS, _TICK_SECONDS):
            await asyncio.sleep(_TICK_SECONDS)
            self._tell(f"still running, after {seconds} s")


def _same_check(one: Project, other: Project) -> bool:
    def words(project: Project) -> list[str]:
        text = " ".join(project.check).replace(" run ", " ")
        return [word for word in text.split() if "python" not in word.lower() and word != "-m"]

    return words(one) == words(other)


def _borrows_our_python(project: Project) -> bool:
    """Mergewright's own packages may happen to suit the tests, but not on the next machine."""
    if project.setup or sys.prefix == sys.base_prefix:
        return False
    words = (word.strip("'") for command in project.check for word in command.split())
    pythons = (shutil.which(word) for word in words if "python" in word)
    return any(path and path.startswith(f"{sys.prefix}/") for path in pythons)
