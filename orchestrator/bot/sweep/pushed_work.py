"""A sweep opens the pull request for a branch that an earlier one pushed, and pays nothing."""

from orchestrator.bot.forges import branches_of
from orchestrator.bot.starter import Starter
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.text import inert, one_line


async def offer_pushed(starter: Starter, talk: Discussion) -> str | None:
    """The pull request's URL. None if there is no such branch, or it or the issue has changed."""
    forge, attempts = starter.forge, talk.ledger.attempts
    if not attempts or not (pushed := (last := attempts[-1]).pushed):
        return None
    if last.version != await starter.forges.version(talk):
        return None
    mirror, _ = await starter.target()
    if await (await branches_of(forge, mirror)).tip(pushed.branch) != pushed.commit:
        return None
    await starter.require_caps(0, needs_room=True)
    message = await mirror.git("log", "-1", "--format=%B", pushed.commit)
    title, _, account = message.partition("\n")
    body = (
        f"Fixes #{talk.thread.number}\n\n{inert(account, 20_000)}\n\n"
        f"Written by a model in Mergewright run `{last.run}`, for ${last.cost:.2f}."
    )
    pull = await forge.open_pull(pushed.branch, pushed.base, one_line(title, 100), body, False)
    settled = last.model_copy(update={"outcome": "settled", "pushed": None})
    text = f"**Done.** Opened {pull.url}\n\nRun `{last.run}`, ${last.cost:.2f}."
    await talk.write(talk.ledger.with_attempt(settled), text)
    await forge.set_status(pushed.commit, "success", f"Accepted in run {last.run}")
    return pull.url
