"""The bot lends nobody its right to merge, and believes no record that a writer has edited."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from orchestrator.bot.queue.authority import require_right
from orchestrator.bot.queue.entry import BatchStep, PassedBatch, entries
from orchestrator.bot.thread.orders import Order
from orchestrator.config.bot import BotOptions
from orchestrator.forge.errors import Refused
from orchestrator.forge.merging.rights import on_gitea
from orchestrator.forge.values import Comment, MergeRight, User
from tests.bot.test_queue_stories import Team
from tests.repos import CALC_FIX
from tests.servers.github import ACTIONS, APP
from worktrees.errors import InputError


async def standing(asking):
    try:
        right = await asking
    except InputError as error:
        assert "may not merge into main" in error.cause and "administrator" in error.remedy
        return "refused"
    return "unproven" if right.unproven else "proven" if right.restricted else "open"


async def test_on_github_the_person_is_held_to_the_list(github):
    """Only organisations have lists: github.com/github/rest-api-description/issues/1319
    Who may bypass a ruleset is hidden: github.com/theam/facility/pull/169"""
    number, repo = github.pull("change", CALC_FIX), github.repository
    github.protect()
    repo.admins.add("boss")

    async def ask(login="writer", account="robot"):
        async def right():
            forge = await github.forge(token=github.server.tokens[account])
            return (await forge.readiness(await forge.pull(number), login)).right

        return await standing(right())

    repo.classic, repo.in_organisation = True, False
    assert await ask() == "open"
    repo.classic, repo.in_organisation = False, True
    assert await ask() == "open"
    repo.classic = True
    assert [await ask(account=each) for each in (APP, ACTIONS)] == ["unproven", "open"]
    assert [await ask(), await ask("boss")] == ["unproven", "proven"]
    repo.rule_readers.add("robot")
    assert await ask() == "open"
    repo.push_list = ["robot", "ann", ["bob", "writer2"]]
    assert [await ask(each) for each in ("ann", "bob", "boss")] == ["proven"] * 3
    assert await ask() == "refused"
    repo.push_list.append(None)
    assert await ask() == "unproven"
    repo.classic, repo.rules["update"] = False, {"update_allows_fetch_and_merge": False}
    assert await ask() == "unproven"


async def test_on_gitea_a_rule_that_cannot_be_read_leaves_only_the_owner():
    async def permission(login):
        raise Refused("GET permission", 403, {}, "Only admins can query all permissions")

    repository, pull = SimpleNamespace(name="owner/calc"), SimpleNamespace(base="main")
    forge = SimpleNamespace(me="robot", repository=repository, permission=permission)
    found = [await standing(on_gitea(forge, pull, who, None)) for who in ("owner", "writer")]
    assert found == ["proven", "unproven"]


def test_an_order_that_another_may_have_edited_counts_only_where_all_may_merge():
    at, options = datetime.now(UTC), BotOptions(mergers=("*",))
    said = Comment(id=1, author=User(login="ann"), body="", at=at, updated=at + timedelta(hours=1))
    order = Order("comment:1", "merge", said)
    require_right(order, "main", MergeRight(), options)
    require_right(order, "main", MergeRight(restricted=True, unproven="look"), options)
    with pytest.raises(InputError, match="may have edited"):
        require_right(order, "main", MergeRight(restricted=True), options)


def test_a_list_that_cannot_be_seen_stops_a_writer_until_a_setting_names_them(github, on, tmp_path):
    team, repo = Team(github, on(github), tmp_path), github.repository
    repo.classic = repo.in_organisation = True
    repo.writers.add("stranger")
    number = github.pull("change", CALC_FIX)

    def order():
        github.comment(number, "@mergewright merge", by="stranger")
        team.bot.respond(number)
        return github.said(number)[-1]

    assert "Name stranger in `bot.mergers`" in order()
    team.bot.set(bot__mergers='["Stranger"]')
    assert "**Waiting**" in order()


def test_a_batch_that_a_writer_wrote_into_our_comment_is_not_merged(github, on, tmp_path):
    team, repo = Team(github, on(github), tmp_path), github.repository
    number = team.order("breaks", files={"calc.py": "double = half = abs\n"})
    team.bot.respond(number, "--only", "event")
    stored = repo.issue(number).timeline[-1]
    at, author = datetime.now(UTC), User(login="robot")
    ours = Comment(id=1, author=author, body=stored["body"], at=at, updated=at)
    [(_, key, entry)] = entries([ours], "robot")
    before, tree = (repo.git("rev-parse", f"{each}^{{tree}}") for each in ("main", entry.head))
    step = BatchStep(number=number, head=entry.head, before=before)
    batch = PassedBatch(style="squash", steps=(step,), tree=tree, tests_run=3)
    stored["body"] = entry.model_copy(update={"batch": batch}).sealed(key, b"").above(key, "")

    team.bot.respond(None, "--only", "queue", issue=None)

    assert (github.merged(), "This comment was edited" in team.answer(number)) == ([], True)
