"""An issue's pictures reach the model, or the loss is named."""

import base64
import io
import random

import httpx2
import pytest
import requests
from PIL import Image

from orchestrator.api.issues import read_issue
from orchestrator.bot.forges import with_attachments
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.text import visible
from orchestrator.bot.thread.trust import Trust
from orchestrator.config.bot import BotOptions
from orchestrator.config.settings import Settings
from orchestrator.forge.attachments import Attachments
from orchestrator.forge.credentials import FixedToken
from orchestrator.records.pictures import MAX_SENT_BYTES, with_pictures
from orchestrator.records.request import Issue
from orchestrator.runtime.runtime import Runtime
from tests.insight.records import made_up
from worktrees.errors import InputError


def png(size=(8, 8), mode="RGB"):
    saved = io.BytesIO()
    Image.new(mode, size).save(saved, "PNG")
    return saved.getvalue()


SHOT = png()
ASSET = "https://github.com/user-attachments/assets/0a-1b"
BUCKET = "https://github-production-user-asset-6210df.s3.amazonaws.com/1/2.png?sig=3"


def images(call):
    blocks = call.body["messages"][0]["content"]
    return [base64.b64decode(each["source"]["data"]) for each in blocks if each["type"] == "image"]


def test_a_screenshot_on_the_forge_reaches_every_role(on, github, play, monkeypatch):
    server, answer = github.server, github.server.answer

    def with_uploads(verb, target, headers, data):
        if target != "/user-attachments/assets/0a-1b":
            return answer(verb, target, headers, data)
        return (
            (200, {}, SHOT)
            if server.tokens["robot"] in headers["Authorization"]
            else (404, {}, b"")
        )

    monkeypatch.setattr(server, "answer", with_uploads)
    shown = f'<img width="9" alt="x" src="{server.url}/user-attachments/assets/0a-1b" />'
    number = github.issue(body=f"{shown}\n\n![other]({server.url}/elsewhere.png)")

    run = on(github).cli.fix(issue=str(number)).json

    assert run["state"] == "done"
    for role in ("planner", "worker", "verifier"):
        assert images(play.calls(role)[0]) == [SHOT]
        assert "Only the forge's own attachments" in play.calls(role)[0].text
    assert any("elsewhere.png" in warning for warning in run["warnings"])
    assert not any("elsewhere" in request for request in server.requests)


async def test_gitea_gives_each_upload_once_whether_or_not_the_text_shows_it(gitea):
    number, server = gitea.issue(), gitea.server
    comment = gitea.call("POST", f"/issues/{number}/comments", {"body": "And this."})["id"]

    def upload(place, name):
        return requests.post(
            f"{server.api_url}/repos/owner/{gitea.name}/issues/{place}/assets",
            headers={"Authorization": f"token {server.tokens['owner']}"},
            files={"attachment": (name, SHOT)},
            timeout=30,
        ).json()["uuid"]

    places = (number, number, f"comments/{comment}")
    ids = [upload(place, "shot.png") for place in places]
    gitea.edit(number, body=f"![shot](/attachments/{ids[0]})")
    forge = await gitea.forge()
    trusted = await Trust(forge, BotOptions()).read(await Discussion.read(forge, number))

    issue = await with_attachments(forge, trusted.issue)

    assert issue.lost_pictures == ()
    assert [picture.name.rpartition("/")[2] for picture in issue.pictures] == ids
    assert all(base64.b64decode(picture.data) == SHOT for picture in issue.pictures)


async def fetch(link, api="https://api.github.com", redirects=None):
    """The requests that a download makes of a transport in memory, and its result."""
    seen = []

    def answer(request):
        seen.append((str(request.url), "Authorization" in request.headers))
        if moved := (redirects or {}).get(str(request.url)):
            return httpx2.Response(302, headers={"Location": moved})
        return httpx2.Response(200, stream=httpx2.ByteStream(SHOT))

    async with httpx2.AsyncClient(transport=httpx2.MockTransport(answer)) as client:
        try:
            return seen, await Attachments(api, FixedToken("t")).download(client, link, 1000)
        except InputError:
            return seen, None


async def test_the_token_goes_only_to_the_forge_itself():
    assert await fetch(ASSET, redirects={ASSET: BUCKET}) == ([(ASSET, True), (BUCKET, False)], SHOT)
    assert await fetch(ASSET, redirects={ASSET: "https://else.invalid/a"}) == (
        [(ASSET, True)],
        None,
    )
    gitea = "https://forge.invalid/git"
    found = await fetch("/attachments/0a?sudo=x", f"{gitea}/api/v1")
    assert found == ([(f"{gitea}/attachments/0a", True)], SHOT)


@pytest.mark.parametrize(
    "link",
    [
        "https://else.invalid/user-attachments/assets/0a",
        "https://github.com.else.invalid/user-attachments/assets/0a",
        "http://github.com/user-attachments/assets/0a",
        "https://github.com/user-attachments/assets/../../owner/private/raw/main/a.png",
        "https://user-images.githubusercontent.com:8443/a.png",
        "file:///a.png",
        "https://[",
    ],
)
async def test_no_other_link_is_followed(link):
    assert await fetch(link) == ([], None)


async def test_an_issue_file_has_the_pictures_in_its_own_folder(tmp_path):
    folder = tmp_path / "issue"
    folder.mkdir()
    files = {"a b.png": SHOT, "bare.png": SHOT, "cut.png": png((300, 300))[:60], "../out.png": SHOT}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "bug.md").write_text(
        "\ufeffSee bare.png.\r\n![](<a b.png>) ![](cut.png) ![](../out.png) ![](gone.png)\r\n"
        "<img src='https://else.invalid/a.png'> `![](code.png)`"
    )

    issue = await read_issue(folder / "bug.md", None, None)

    assert [picture.name for picture in issue.pictures] == ["a%20b.png", "bare.png"]
    reasons = ("not a whole", "outside the folder", "no such file", "read from the forge")
    assert all(why in lost for why, lost in zip(reasons, issue.lost_pictures, strict=True))


async def test_pictures_are_scaled_and_counted_and_each_loss_is_named():
    noise, saved = random.Random(1).randbytes(2100 * 300 * 3), io.BytesIO()
    Image.frombytes("RGB", (2100, 300), noise).save(saved, "PNG")
    files = {"wide": saved.getvalue(), "heavy": bytes(10_000_001), "vast": png((8000, 6000), "1")}

    async def load(link):
        return files.get(link, SHOT)

    text = "![a][hidden] " + " ".join(f"![]({name})" for name in [*files, *"abcdef"])
    issue = await with_pictures(Issue(text=visible(f"{text}\n\n[hidden]: x.png")), load)

    scaled = base64.b64decode(issue.pictures[0].data)
    assert len(scaled) <= MAX_SENT_BYTES and Image.open(io.BytesIO(scaled)).width == 2000
    assert [picture.name for picture in issue.pictures] == ["wide", *"abcd"]
    reasons = ("bytes", "pixels", "other pictures (3)")
    assert all(why in lost for why, lost in zip(reasons, issue.lost_pictures, strict=True))


async def test_a_picture_is_stored_beside_its_run_and_goes_with_it(tmp_path):
    async def load(link):
        return SHOT

    run, issue = made_up("0000beef", "running"), await with_pictures(Issue(text="![](a)"), load)
    run.request = run.request.model_copy(update={"issue": issue})
    async with Runtime.open(Settings(home=tmp_path)) as runtime:
        runs = runtime.store.runs
        await runs.add(run, None)
        stored = await runs.get(run.id)
        assert issue.pictures[0].data not in stored.model_dump_json()
        assert await runs.pictures(stored) == issue.pictures
        await runs.delete(run.id)
        assert await runs.pictures(stored) == ()
