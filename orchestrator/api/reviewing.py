"""This module readies the verifier for `verify`. Only it needs a key, and a store for its costs."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from agents.models.credentials import check_credentials
from orchestrator.api.observer import Observer
from orchestrator.api.opening import engine_turn
from orchestrator.changes.repositories import OpenRepository
from orchestrator.changes.verify import Verification
from orchestrator.config.settings import Settings
from orchestrator.dispatch.review_ref import review_ref
from orchestrator.dispatch.services import Services
from orchestrator.gate.findings import Decision
from orchestrator.records.request import Issue, Target
from orchestrator.records.review import Review
from orchestrator.runtime.runtime import Runtime
from orchestrator.store.database import StoreError
from worktrees.errors import MachineError, SetupError


def has_verifier(settings: Settings, observer: Observer) -> bool:
    try:
        check_credentials(settings.models, settings.models.needed(("verifier",)))
    except MachineError as error:
        observer.note(f"{error.cause} The gate runs alone, and no model reviews the change.")
        return False
    return True


@asynccontextmanager
async def verifier_at_hand(settings: Settings) -> AsyncIterator[Services]:
    """Raises before any test has run, if the verifier could not work."""
    async with engine_turn(), AsyncExitStack() as closing:
        try:
            runtime = await closing.enter_async_context(Runtime.open(settings))
            await runtime.prepare_agents(("verifier",))
        except SetupError as error:
            remedy = f"{error.remedy} `--no-review` runs only the gate."
            raise type(error)(error.cause, remedy) from None
        yield runtime.services


async def review(
    services: Services,
    repository: OpenRepository,
    target: Target,
    gated: Verification,
    issue: Issue | None,
) -> Verification:
    """If the store fails meanwhile, the gate's judgement is still given."""
    try:
        return await review_ref(services, repository, target, gated, issue)
    except StoreError as error:
        doubt = f"The verifier could not finish. {error.cause}"
        unfinished = Review(decision=Decision.NEEDS_HUMAN, doubts=(doubt,))
        return gated.model_copy(update={"review": unfinished})
