"""`Doctor` tries each thing that a run depends on, through the code that a run would use."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from agents.models.client import ModelClient
from agents.models.credentials import check_credentials
from agents.models.model import AgentId, ModelError, ModelRequest
from orchestrator.bot.forges import Forges
from orchestrator.changes.committer import check_signing
from orchestrator.changes.repositories import Repositories
from orchestrator.changes.users_git import not_obeyed, obeyed
from orchestrator.config.settings import Settings, config_folder, load_settings
from orchestrator.forge.connect import connect
from orchestrator.forge.locate import locate
from orchestrator.onboarding.diagnosis import Diagnosis, diagnosed
from orchestrator.onboarding.trial import try_target
from orchestrator.store.store import Store
from worktrees.errors import MachineError, SetupError
from worktrees.git.mirror import Mirror
from worktrees.sandbox.bubblewrap import Bubblewrap

# A person is waiting, so an outage is reported rather than sat out.
PATIENCE = 2
REPLY_SECONDS = 60
_KEYLESS = "`mergewright verify REF --no-review` and `mergewright merge` work without a key."
_FORGE_USES = "Only --pr, issues by number, `sweep` and the bot need a forge."


class Doctor:
    """Later checks use what earlier ones found, and are skipped where that is missing."""

    def __init__(self, repo: str, check: str | None, *, no_sandbox: bool) -> None:
        self._repo, self._command, self._no_sandbox = repo, check, no_sandbox
        self._settings: Settings
        self._mirror: Mirror | None = None

    async def examine(self) -> AsyncIterator[tuple[str, Diagnosis]]:
        yield "settings", (settings := await diagnosed(self._load()))
        if settings.status == "failed":
            return
        yield "git", await diagnosed(self._git())
        yield "database", await diagnosed(self._database())
        yield "sandbox", (sandbox := await diagnosed(self._sandbox()))
        yield "models", await diagnosed(self._models())
        yield "forge", await diagnosed(self._forge())
        if self._mirror and sandbox.status != "failed":
            yield "check", await diagnosed(self._check(self._mirror))
        else:
            yield "check", Diagnosis("skipped", "It needs a repository and a sandbox.")

    async def _load(self) -> Diagnosis:
        self._settings = load_settings(sandbox={"enabled": False} if self._no_sandbox else None)
        path = config_folder() / "config.toml"
        return Diagnosis("ok", f"Read {path}." if path.is_file() else f"Defaults, with no {path}.")

    async def _git(self) -> Diagnosis:
        header = await Forges(self._settings).auth_header(self._repo)
        mirror = await Mirror.open(self._repo, self._settings.home, auth_header=header)
        commit = await mirror.resolve(None)
        self._mirror = mirror
        options = self._settings.commit
        await check_signing(mirror, options)
        dropped = await not_obeyed(mirror, commit, options, await mirror.default_branch())
        lines = [f"{await mirror.git('version')}; {mirror.source} at {commit[:10]}."]
        lines += [*await obeyed(mirror, commit, options), *dropped]
        return Diagnosis("warning" if dropped else "ok", "\n".join(lines))

    async def _database(self) -> Diagnosis:
        with Store(self._settings) as store:
            database = store.database
            return Diagnosis("ok", "PostgreSQL answers." if database.shared else database.url)

    async def _sandbox(self) -> Diagnosis:
        options = self._settings.sandbox
        if not options.enabled:
            remedy = "Leave out --no-sandbox, and `sandbox.enabled = false`."
            return Diagnosis("warning", "Off: commands run with your own permissions.", remedy)
        if options.wrapper:
            if not shutil.which(options.wrapper[0]):
                remedy = "Install it, or correct sandbox.wrapper."
                raise MachineError(f"The wrapper {options.wrapper[0]} is not installed.", remedy)
            return Diagnosis("ok", f"{options.wrapper[0]} is installed. The check runs through it.")
        with tempfile.TemporaryDirectory() as folder:
            return Diagnosis("ok", f"{(await Bubblewrap.probe(Path(folder))).program} works.")

    async def _models(self) -> Diagnosis:
        options = self._settings.models
        try:
            check_credentials(options)
        except SetupError as error:
            return Diagnosis("failed", error.cause, f"{error.remedy}\n{_KEYLESS}")
        names = list(dict.fromkeys(options.needed().values()))
        client = ModelClient(options.model_copy(update={"patience": PATIENCE, "fallback": None}))
        try:
            priced = {name: await _is_priced(client, name) for name in names}
        except ModelError as error:
            raise MachineError(str(error), "Check the [models] settings.") from None
        finally:
            await client.close()
        if unknown := [name for name in names if not priced[name]]:
            detail = f"{', '.join(unknown)} answered, but with no known price or usage."
            return Diagnosis("warning", detail, "Set the price under [models.prices].")
        return Diagnosis("ok", f"{', '.join(names)} answered.")

    async def _forge(self) -> Diagnosis:
        options = self._settings.forge
        origin = await self._mirror.origin_url() if self._mirror else None
        if not (options.api_url or options.app_id or options.repository):
            try:  # GITHUB_TOKEN alone may be meant for some other tool.
                locate(options, origin)
                options.access_token()
            except SetupError as error:
                return Diagnosis("skipped", f"{error.cause} {_FORGE_USES}")
        forge = await connect(options.model_copy(update={"patience": PATIENCE}), origin)
        await forge.check_push()
        await forge.open_pulls()
        label = self._settings.sweep.label
        detail = f"{forge.me} may push to {forge.repository.name} and read its pull requests."
        if not await forge.has_label(label):
            return Diagnosis("warning", detail, f"For sweeps, create the label `{label}` there.")
        return Diagnosis("ok", detail)

    async def _check(self, mirror: Mirror) -> Diagnosis:
        repositories = Repositories(self._settings)
        target = await repositories.target(mirror, check=self._command)
        trial = await try_target(repositories, mirror, target)
        lines = [f"`{'; '.join(target.project.check)}`: {trial.summary}", *trial.warnings]
        if trial.passing <= 0:
            remedy = "With no test that passes by name, changes go to a person (docs/projects.md)."
            return Diagnosis("warning", "\n".join(lines), remedy)
        try:
            trial.must_work()
        except SetupError as error:
            remedy = "Mend that step, or take it out of `check`."
            return Diagnosis("warning", "\n".join([*lines, error.cause.strip()]), remedy)
        return Diagnosis("warning" if trial.warnings else "ok", "\n".join(lines))


async def _is_priced(client: ModelClient, model: str) -> bool:
    """A real request: a list of models would not show a lack of credit, or a gateway's faults."""
    request = ModelRequest(
        agent=AgentId(run="doctor", role="doctor"),
        model=model,
        system=[{"type": "text", "text": "This is a test of the connection."}],
        tools=[],
        messages=[{"role": "user", "content": [{"type": "text", "text": "Say OK."}]}],
        max_tokens=16,
    )
    address = (await client.connect(model)).variables.address
    try:
        return (await asyncio.wait_for(client.ask(request), REPLY_SECONDS)).charge.priced
    except (ModelError, TimeoutError) as error:
        raise MachineError(
            f"{model}: {str(error) or f'No reply in {REPLY_SECONDS} seconds.'}",
            f"Check the key, the ids under [models], and {address} if you set it.",
        ) from None
