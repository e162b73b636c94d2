"""The bot merges only for a person who could have merged, and lends nobody its own rights."""

from datetime import timedelta

from orchestrator.bot.thread.orders import Order
from orchestrator.config.bot import BotOptions
from orchestrator.forge.values import Comment, MergeRight
from worktrees.errors import InputError


def require_right(order: Order, base: str, right: MergeRight, options: BotOptions) -> None:
    said, login = order.event, order.event.author.login
    if right.unproven:
        if "*" in options.mergers:
            return
        if login.lower() not in map(str.lower, options.mergers):
            raise InputError(
                f"A rule of {base} may list who can merge, and the forge does not show the bot "
                f"whether {login} can.",
                f'Name {login} in `bot.mergers`, or set that to `["*"]` if every writer may merge, '
                f"or {right.unproven}. Then repeat the order.",
            )
    # Any writer can edit what another has said, and a review does not show that it was edited.
    unedited = isinstance(said, Comment) and said.updated - said.at <= timedelta(seconds=1)
    if right.restricted and not unedited:
        raise InputError(
            f"It matters who orders a merge into {base}, and another writer may have edited this.",
            "Repeat the order in a new comment.",
        )
