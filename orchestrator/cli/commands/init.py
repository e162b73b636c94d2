"""`mergewright init` detects how a project is tested, and writes mergewright.toml."""

from typing import Annotated

from typer import Option

from orchestrator.changes.repositories import where_it_runs
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.terminal import emit, err, field, one_line, out, plain
from orchestrator.config.repository import FILE
from orchestrator.config.settings import Settings, load_settings
from orchestrator.onboarding import files
from orchestrator.onboarding.trial import SetupTrial, best_trial
from orchestrator.onboarding.ways import Ways
from worktrees.errors import InputError, ProjectError
from worktrees.git.mirror import Mirror
from worktrees.git.working_tree import WorkingTree
from worktrees.project import Project

_WORKFLOW_STEPS = (
    "In each workflow, replace YOUR_ORG with the owner of your copy of Mergewright.\n"
    "On the forge, add the repository secret ANTHROPIC_API_KEY."
)
_TRIMMED = (
    "note: the check is the test script without its linters, formatters and type checks. To hold "
    f"changes to those too, name them under `lint` in {FILE}."
)
_OFF_TRUNK = (
    f"note: `verify` reads {FILE} from {{trunk}}, so that a change cannot set its own rules. "
    "Until the file is there, give `verify` the flag `--base` with the commit that adds it."
)
_NO_TESTS = (
    "WARNING: this check names no test, so it may test nothing and can prove no change. If the "
    "project has tests, run `init --force --check CMD` with the command that runs them."
)


def init(
    repo: Annotated[str, Option(metavar="PATH", help="The checkout.")] = ".",
    check: options.Check = None,
    setup: Annotated[
        str, Option(metavar="CMD", help="Installs the dependencies. Default: detected.")
    ] = "",
    workflows: Annotated[
        bool, Option("--workflows", help="Also write the workflows that run it on the forge.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
    no_trial: Annotated[bool, Option("--no-trial", help="Write the guess untried.")] = False,
    no_sandbox: options.NoSandbox = False,
    as_json: options.Json = False,
) -> None:
    """Detect how the project is tested, try that in the sandbox, and write mergewright.toml.

    It also tries what the project's CI runs, and keeps the check in which the most tests pass.
    Where the tests need packages that are not installed, it adds a `setup` command and runs that
    too, with the network. Needs no key, and asks nothing.
    """
    given = Project(setup=setup.strip(), check=(check.strip(),) if check and check.strip() else ())

    async def run() -> int:
        settings = load_settings(sandbox={"enabled": False} if no_sandbox else None)
        mirror = await Mirror.open(repo, settings.home)
        if (checkout := mirror.checkout) is None:
            raise InputError(f"{mirror.source} has no files to add to.", "Run this in a clone.")
        texts = {FILE: ""} | (files.workflows(settings.forge.kind) if workflows else {})
        kept = [name for name in texts if files.is_taken(checkout, name) and not force]
        project = trial = None
        if FILE not in kept:
            if elsewhere := where_it_runs(mirror, " ".join(given.check)):
                err.print(plain(f"warning: {elsewhere}"))
            ways = await Ways.find(mirror, given, for_ci=workflows)
            trial = None if no_trial else await _try(settings, mirror, ways)
            project = trial.project if trial else ways.likeliest
            if project.check in ways.trimmed:
                err.print(plain(_TRIMMED))
            if trunk := await (await WorkingTree.find(checkout)).other_trunk():
                err.print(plain(_OFF_TRUNK.format(trunk=trunk)))
            texts[FILE] = files.settings_text(project)
        written = [name for name in texts if name not in kept]
        for name in written:
            files.write(checkout, name, texts[name])
        if as_json:
            commands = project.model_dump(include={"setup", "build", "check"}) if project else {}
            results = trial.baseline.model_dump() if trial else {}
            emit({"written": written, "kept": kept} | commands | results)
        else:
            _print(written, kept, project, trial)
        return Exit.OK

    execute(run())


async def _try(settings: Settings, mirror: Mirror, ways: Ways) -> SetupTrial:
    def tell(line: str) -> None:
        err.print(one_line(line, 300))

    if await mirror.has_uncommitted():
        err.print("note: only committed files are tested.")
    try:
        trial = await best_trial(
            settings, mirror, ways.detected, tell, ways.others, ways.last_resorts
        )
    except ProjectError as error:
        raise type(error)(
            error.cause,
            f"{error.remedy}\nNothing was written. Run `init` again with --setup CMD or --check "
            "CMD, or with --no-trial to get a file to edit.",
        ) from None
    for warning in trial.warnings:
        err.print(plain(f"warning: {warning}"))
    if not trial.baseline.tests_run and trial.project.check != ("none",):
        err.print(plain(_NO_TESTS, "bold red"))
    return trial


def _print(
    written: list[str], kept: list[str], project: Project | None, trial: SetupTrial | None
) -> None:
    for name in kept:
        out.print(plain("kept ", "yellow") + plain(f"{name} (--force replaces it)"))
    for name in written:
        out.print(plain("wrote ", "green") + plain(name))
    if project:
        commands = {"Setup": project.setup, "Build": project.build}
        for label, command in (commands | {"Check": "\n".join(project.check)}).items():
            if command:
                field(label, command)
        field("Tests", trial.summary if trial else "Not tried.")
    if any(name != FILE for name in written):
        field("To do", _WORKFLOW_STEPS)
    commit = f"git add {' '.join(written)} && git commit -m 'Set up Mergewright'\n"
    field("Next", (commit if written else "") + "mergewright doctor")
