"""`show`, on real runs."""

import shlex
import shutil
import threading
from html.parser import HTMLParser

import pytest

from tests.insight.records import made_up, store_all
from tests.repos import CALC_FIX
from tests.scenarios.harness import FIX, bash, finish, write
from tests.servers.messages import say, together

HOSTILE = "<script>alert(1)</script><img src=x> [bold red]x[/] \x1b]0;title\x07 \u202e"
AS_TEXT = r"<script>alert(1)</script><img src=x> [bold red]x[/] \x1b]0;title\x07 \u202e"
FOUND_TOKEN = "ghp_" + "aB3dE6gH9" * 4
OWN_SECRET = "correct horse battery"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
def test_the_story_is_told_in_every_form_as_text_and_without_secrets(cli, play, home, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", OWN_SECRET)
    broken = {"calc.py": "def double(x):\n    return 2 * x\n\n\ndef half(x):\n    return 0\n"}
    leak = bash(f"echo {FOUND_TOKEN} {OWN_SECRET}; touch {shlex.quote('<i>[red]a.txt')}")
    play["worker", 1] = [together(say(HOSTILE), leak), write(broken), finish(HOSTILE)]
    name = cli.fix(issue=f"{HOSTILE}\n\nI used {FOUND_TOKEN}.").json["id"]

    story = cli("show", name[:4], "--trace").out
    told = cli("show", name, "--json", "--trace")
    page = Page(html := cli("show", name, "--html").out)

    in_order = ["Issue", "Plan", "sent back", "test_half", "hop 2 of 3", "failed -> passed"]
    in_order += ["Diff", "+    return x * 2", "Cost", "Steps: fix worker, hop 1", "Next"]
    rest = story
    for part in in_order:
        assert part in rest
        rest = rest.partition(part)[2]
    assert [hop["outcome"] for hop in told.json["contracts"][0]["history"]] == ["sent back", "done"]
    assert told.json["cost_by_role"]["worker"] > 0
    assert "[redacted] [redacted]" in [step["result"].strip() for step in told.json["steps"]]
    assert not page.tags & {"script", "img", "i", "form"}
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    for text in (story, page.text):
        assert text.count(AS_TEXT) >= 3  # The title, a reply and a summary.
        assert "<i>[red]a.txt" in text
    for text in (story, told.out, html):
        assert not any(each in text for each in ("\x1b", "\u202e", FOUND_TOKEN, OWN_SECRET))

    shutil.rmtree(home / "mirrors")
    assert "The diff cannot be shown" in cli("show", name).out


@pytest.mark.slow
def test_an_outside_workers_hop_is_one_step(cli, play):
    command = FIX[0].blocks[0]["input"]["command"]
    first_fails = f"if [ -e tried ]; then rm tried; {command}; echo Mended; "
    name = cli.fix("--worker-cmd", first_fails + "else touch tried; exit 7; fi").json["id"]

    told = cli("show", name, "--trace", "--json").json

    failed, worked = (step for step in told["steps"] if "/worker/" in step["agent"])
    assert (failed["name"], failed["problem"]) == ("outside", "no_progress")
    assert "exited with 7" in failed["summary"]
    assert (worked["summary"], worked["problem"]) == ("Mended", "")
    assert all(path in told["diff"] for path in CALC_FIX)
    assert "exited with 7" in Page(cli("show", name, "--html").out).text


@pytest.mark.slow
def test_follow_tails_a_live_run_until_it_stops(cli, play):
    play["planner"] = [play.held(play["planner"][0])]
    name = cli.fix("--detach", "--approve-plan").json["id"]
    follower, seen = cli.start("show", name, "--follow"), []

    def release_once_followed():
        seen.append(follower.stdout.readline())
        play.release.set()

    threading.Thread(target=release_once_followed, daemon=True).start()
    assert cli("resume", name).status == 3

    rest = follower.stdout.read()
    assert (follower.wait(), "escalated" in seen[0]) == (0, False)
    assert "The plan awaits approval." in rest
    assert f"mergewright approve {name}" in rest


def test_following_an_orphan_ends_and_says_how_to_resume_it(cli, home):
    store_all(home, [made_up("abcd0001", "running")])
    told = cli("show", "abcd", "--follow").out
    assert told.startswith("orphaned abcd0001")
    assert "mergewright resume abcd0001" in told


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ffff"], "There is no run 'ffff'"),
        (["abcd"], "Several runs start with"),
        (["abcd0001", "page.html"], "Add --html"),
        (["abcd0001", "--html", "--json"], "cannot share stdout"),
        (["abcd0001", "--html", "missing/page.html"], "cannot be written"),
    ],
)
def test_bad_arguments_are_explained(cli, home, arguments, cause):
    store_all(home, [made_up("abcd0001"), made_up("abcd0002")])
    result = cli("show", *arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_the_page_goes_to_a_file_and_links_only_to_the_web(cli, home, tmp_path):
    store_all(home, [made_up("abcd0001", issue="Café ☕", pull_request="javascript:alert(1)")])
    assert cli("show", "abcd", "--html", tmp_path / "page.html").out == ""
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert "Café ☕" in page.text
    assert "javascript:alert(1)" not in page.addresses
