import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.forge import parse
from orchestrator.forge.connect import connect
from orchestrator.forge.errors import ForgeDown
from orchestrator.forge.values import Comment, Failure, Labelled, Linked, Note, Renamed, ThreadEvent
from tests.forge.hosted import LABEL
from tests.repos import CALC_FIX
from tests.servers.github import APP
from worktrees.errors import SetupError


@pytest.fixture(params=["quick", "github", "gitea"])
def any_forge(request):
    return request.getfixturevalue(request.param)


async def test_all_forges_tell_the_same_story(any_forge):
    hosted = any_forge
    forge = await hosted.forge()
    yesterday = datetime.now(UTC) - timedelta(days=1)
    number = hosted.issue(by="stranger", labels=[LABEL])
    hosted.issue("Not labelled")
    await forge.check_push()
    assert forge.me == "robot"
    assert [await forge.can_write(who) for who in ("owner", "stranger", "gone")] == [
        True,
        False,
        False,
    ]
    assert [thread.number for thread in await forge.labelled(LABEL)] == [number]
    assert await forge.labelled("unknown") == []
    assert await forge.has_label(LABEL.upper())

    assert await forge.last_edit(await forge.thread(number), []) is None
    hosted.edit(number, by="stranger", title="New", body="Edited")
    assert (await forge.last_edit(await forge.thread(number), [])).author.login == "stranger"

    await forge.comment(number, "Working")
    [comment] = await forge.comments(yesterday)
    await forge.edit_comment(comment.id, "Done")
    assert hosted.said(number) == ["Done"]

    head = hosted.clone.branch("fix", CALC_FIX)
    hosted.push("fix")
    pull = await forge.open_pull("fix", "main", "Fix", f"Fixes #{number}", draft=True)
    assert (pull.head, pull.draft, pull.fork) == (head, True, False)
    assert (await forge.open_pull("fix", "main", "Again", "", draft=False)).number == pull.number
    await forge.mark_ready(pull)
    assert [(each.title, each.draft) for each in await forge.open_pulls()] == [("Fix", False)]
    assert [each.is_pull for each in await forge.changed(yesterday)].count(True) == 1
    kinds = [type(event) for event in await forge.history(number)]
    assert [kind for kind in kinds if kind is not ThreadEvent] == [
        Labelled,
        Renamed,
        Comment,
        Linked,
    ]

    note = Note(path="calc.py", line=2, body="Here")
    for _ in range(2):
        await forge.review(pull, "Notes", [note])
    [review] = await forge.reviews(pull.number)
    [read] = await forge.notes(pull.number, review.id)
    assert (read.path, read.line, read.body) == ("calc.py", 2, "Here")

    await forge.set_status(head, "failure", "x" * 500)
    assert await forge.failures(head) == []
    hosted.set_status(head, "failure", "lint")
    assert await forge.failures(head) == [Failure(name="ci", detail="lint")]


async def test_lists_longer_than_a_page_are_read_whole(hosted):
    forge = await hosted.forge()
    hosted.server.page_limit = 10  # As Gitea's is set.
    number = hosted.issue()
    for index in range(13):
        hosted.comment(number, str(index))
    expected = [str(index) for index in range(13)]
    assert [event.body for event in await forge.history(number)] == expected
    assert [
        each.body for each in await forge.comments(datetime(2000, 1, 1, tzinfo=UTC))
    ] == expected


async def test_bad_tokens_repositories_and_numbers_are_named(hosted):
    with pytest.raises(SetupError, match=r"401.*MERGEWRIGHT_FORGE__TOKEN") as refusal:
        await hosted.forge(token="wrong-secret")
    assert "wrong-secret" not in str(refusal.value)
    with pytest.raises(SetupError, match="no repository owner/missing"):
        await hosted.forge(repository="owner/missing")
    with pytest.raises(SetupError, match="has no issue 99"):
        await (await hosted.forge()).thread(99)
    with pytest.raises(SetupError, match="stranger may not push"):
        await (await hosted.forge("stranger")).check_push()
    with pytest.raises(SetupError, match="no token"):
        await hosted.forge(token=None)


async def test_gitea_names_a_missing_scope(gitea):
    token = gitea.server.token("robot", "read:user", "read:repository", "read:issue")
    forge = await gitea.forge(token=token)
    with pytest.raises(SetupError, match="write:issue"):
        await forge.comment(gitea.issue(), "Hello")
    with pytest.raises(SetupError, match="write:repository"):
        await forge.check_push()


async def test_github_names_a_missing_permission(github):
    forge, number = await github.forge(), github.issue()
    github.server.fail("POST", 403, headers={"X-Accepted-GitHub-Permissions": "issues=write"})
    with pytest.raises(SetupError, match="The token needs: issues=write"):
        await forge.comment(number, "Hello")


async def test_a_team_that_only_reads_is_never_taken_for_writers(gitea):
    call, name = gitea.server.call, f"{gitea.name}-org"
    call("owner", "POST", "/orgs", {"username": name})
    call("owner", "POST", f"/orgs/{name}/repos", {"name": "r"})
    call("owner", "PUT", f"/repos/{name}/r/collaborators/robot", {"permission": "write"})
    forge = await gitea.forge(repository=f"{name}/r")
    assert await forge.can_write("owner")

    units = {"repo.code": "read", "repo.pulls": "read"}
    readers = {"name": "readers", "units_map": units, "includes_all_repositories": True}
    team = call("owner", "POST", f"/orgs/{name}/teams", readers).json()["id"]
    call("owner", "PUT", f"/teams/{team}/members/stranger", None)
    with pytest.raises(SetupError, match="Make robot an administrator"):
        await forge.can_write("stranger")
    call("owner", "PUT", f"/repos/{name}/r/collaborators/robot", {"permission": "admin"})
    forge = await gitea.forge(repository=f"{name}/r")
    assert [await forge.can_write("owner"), await forge.can_write("stranger")] == [True, False]


async def test_an_edit_in_a_private_gitea_repository_is_noticed(gitea):
    number = gitea.issue(labels=[LABEL])
    gitea.call("PATCH", "", {"private": True})
    forge = await gitea.forge()
    assert not await forge.last_edit(await forge.thread(number), await forge.history(number))
    await asyncio.sleep(2)
    gitea.edit(number, body="Edited")
    assert await forge.last_edit(await forge.thread(number), await forge.history(number))


@pytest.mark.parametrize("accepted", [True, False])
async def test_a_post_that_meets_an_outage_lands_once(github, accepted):
    forge, number = await github.forge(), github.issue()
    github.server.fail("POST .*/comments", 502, after=accepted)
    await forge.comment(number, "Once")
    assert github.said(number) == ["Once"]


async def test_rate_limits_are_waited_out_and_a_long_outage_is_named(github):
    forge, number = await github.forge(), github.issue()
    github.server.fail("GET", 403, headers={"Retry-After": "0"})
    assert (await forge.thread(number)).number == number

    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 3600)}
    for status, headers in ((403, spent), (429, {}), (429, {"Retry-After": "30"})):
        github.server.fail("GET", status, headers=headers)
        with pytest.raises(ForgeDown, match=f"HTTP {status}"):
            await forge.thread(number)


def test_fields_that_a_forge_may_leave_out_are_not_needed():
    bare = {"number": 1, "html_url": "u", "title": "t", "state": "open"}
    thread = parse.thread(bare | {"created_at": "2026-01-01T00:00:00Z", "labels": ["bug"]})
    assert (thread.labels, thread.body, thread.updated) == (("bug",), "", thread.created)
    pull = bare | {"head": {"sha": "a", "ref": "b"}, "base": {"ref": "main"}}
    assert not parse.pull(pull).fork
    assert parse.pull(pull | {"head": pull["head"] | {"repo": None}}).fork


async def test_a_repository_without_drafts_gets_a_plain_pull_request(github):
    github.repository.allows_drafts = False
    github.clone.branch("fix", CALC_FIX)
    github.push("fix")
    pull = await (await github.forge()).open_pull("fix", "main", "Fix", "", draft=True)
    assert pull.open and not pull.draft


async def test_an_app_signs_in_and_renews_its_token(github):
    assert (await github.forge(APP)).me == APP  # As with a workflow's own token.

    pem = github.server.new_app_key()
    github.server.app_token_seconds = 300
    forge = await github.forge(token=None, app_id=1, app_key=pem.replace("\n", "\r\n"))
    await forge.check_push()
    await forge.comment(number := github.issue(), "Hello")
    assert (forge.me, github.said(number, by=APP)) == (APP, ["Hello"])
    assert await forge.git_header() != await forge.git_header()
    with pytest.raises(SetupError, match="private key"):
        await connect(github.options(app_id=1, app_key="not a key"), github.url)


async def test_the_local_github_objects_to_what_the_description_does_not_allow(github):
    forge = await github.forge()
    for verb, path, body in (
        ("POST", "/statuses/abc", {"state": "green"}),
        ("POST", "/issues/1/comments", {"body": "x", "draft": True}),
        ("GET", "/issues?limit=5", None),
    ):
        with pytest.raises(SetupError):
            await forge.api.send(verb, forge.root + path, body)
        assert "AssertionError" in github.server.violations.pop()
