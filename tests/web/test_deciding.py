"""A decision on the dashboard belongs to what the person saw. In real Chromium, with no worker."""

import asyncio
import time
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from orchestrator.config.settings import load_settings
from orchestrator.flow.planning import describe_for_person
from orchestrator.gate.findings import Difference, Judgement, LinesNotRun, LiveMutant
from orchestrator.gate.kinds import Kind
from orchestrator.records.run import Candidate, Question
from orchestrator.store.charges import DAY
from orchestrator.store.store import Store
from orchestrator.web.listing import ASKS
from tests.insight.records import made_up, store_all
from tests.repos import CALC
from tests.web.browser import aside, browser_page, serve

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.slow]
PLAN = Question(kind="plan", text="1. Mend it.")
PHONE = {"width": 360, "height": 700}
START = time.time() - 100


def waiting(number, **more):
    more = {"question": PLAN, "created": START + number} | more
    return made_up(f"{number:08}", "escalated", issue=f"Issue {number}", **more)


def in_store(work):
    with Store(load_settings()) as store:
        return aside(asyncio.run, work(store))


def stored(number):
    return in_store(lambda store: store.runs.get(f"{number:08}"))


def card(page, number):
    return page.locator(f'[id^="ask-{number:08}"]')


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


@pytest.fixture
def opened(cli, home, monkeypatch):
    """Stores these runs, and gives the first page."""
    monkeypatch.chdir(home.parent)
    with ExitStack() as stack:

        def open_page(*runs, **options):
            store_all(home, runs)
            link = serve(cli)[1]
            page = stack.enter_context(browser_page(base_url=link.partition("?")[0], **options))
            page.goto(link)
            return page

        yield open_page


def test_every_waiting_run_keeps_its_card_and_its_words_as_others_arrive(opened, home):
    page = opened(*map(waiting, range(1, 9)))
    expect(page.locator("#asks h3")).to_have_text([f"Issue {n}" for n in range(1, 9)])
    box = card(page, 8).get_by_role("textbox")
    box.fill("Half typed")
    place = box.bounding_box()

    aside(store_all, home, [waiting(0)])

    expect(page.locator("#news")).to_contain_text("1 new question")
    expect(box).to_be_focused()
    assert (box.input_value(), box.bounding_box()) == ("Half typed", place)
    button(page, "Show").click()
    expect(page.locator("#asks h3")).to_have_text([f"Issue {n}" for n in range(9)])
    expect(box).to_have_value("Half typed")


def test_a_draft_follows_its_run_through_pages_back_and_other_answers(opened, home):
    page = opened(waiting(2), waiting(3))
    card(page, 2).get_by_role("textbox").fill("Round up")
    card(page, 2).get_by_role("link", name="Issue 2").click()
    expect(page.get_by_label("Your reason")).to_have_count(1)
    expect(page.get_by_label("Your reason")).to_have_value("Round up")
    aside(store_all, home, [waiting(1)])

    page.go_back()

    expect(card(page, 2).get_by_role("textbox")).to_have_value("Round up")
    for number in (1, 3):
        button(card(page, number), "Approve").click()
        expect(card(page, number)).to_contain_text(f"Approved “Issue {number}”")
    page.reload()
    button(card(page, 2), "Approve").click()
    expect(page.locator("#done")).to_contain_text("Issue 2")
    words = [[each.text for each in stored(number).amendments] for number in (1, 2, 3)]
    assert words == [[], ["Round up"], []]


def test_the_button_under_the_pointer_stays_its_runs_and_counts_once(opened, home):
    page = opened(waiting(2), waiting(3))
    place = button(card(page, 2), "Approve").bounding_box()
    point = place["x"] + 5, place["y"] + 5
    page.mouse.move(*point)
    aside(store_all, home, [waiting(1)])
    expect(page.locator("#news")).to_contain_text("1 new question")

    page.mouse.dblclick(*point)
    expect(page.locator("#done")).to_have_text("Approved “Issue 2” (00000002).")
    expect(page.locator("#run-00000002 .badge")).not_to_have_text("escalated")
    page.mouse.click(*point)

    assert "Nothing was done" not in page.locator("body").inner_text()
    assert [stored(number).plan_approved for number in (1, 2, 3)] == [False, True, False]
    assert len(in_store(lambda store: store.runs.events("00000002"))) == 1


def test_a_question_that_changed_is_not_swapped_under_the_reader(opened):
    page = opened(waiting(1))
    page.goto("/runs/00000001")

    async def ask_again(store):
        other = Question(kind="plan", text="1. Drop the tests.")
        await store.claim("00000001")
        await store.runs.save(waiting(1, question=other, escalations=2), store.owners.me)
        await store.release("00000001")

    in_store(ask_again)

    expect(button(page, "Approve")).to_be_disabled()
    expect(page.locator(".asked")).to_have_text("1. Mend it.")
    button(page, "Show").click()
    expect(page.locator(".asked")).to_have_text("1. Drop the tests.")
    expect(button(page, "Approve")).to_be_enabled()


def test_a_card_that_is_pushed_onto_the_next_page_can_still_be_answered(opened, home):
    page = opened(*map(waiting, range(1, ASKS + 1)))
    card(page, ASKS).get_by_role("textbox").fill("Round up")
    aside(store_all, home, [waiting(0)])
    expect(page.locator("#news")).to_contain_text("1 new question")

    button(card(page, ASKS), "Approve").click()

    expect(page.locator("#done")).to_contain_text(f"Issue {ASKS}")
    page.goto("/runs/00000001")
    button(page, "Cancel run").click()
    expect(page.locator("#head .badge")).to_have_text("cancelled")


def test_marks_are_left_off_work_that_came_after_them(opened, repo):
    run = held_change(repo)
    run.candidate.tree = run.candidate.commit = run.base
    page = opened(run)
    page.goto("/runs/00000001")
    expect(page.locator("#diff")).to_contain_text("def triple")
    expect(page.locator("#diff .remark, #diff .idle")).to_have_count(0)


def test_a_run_that_spent_its_money_and_time_resumes_only_with_more(opened):
    run = made_up("00000001", "failed", cost=5)
    run.jobs[0].stop, run.jobs[0].seconds = run.stop, 1800
    page = opened(run)
    page.goto("/runs/00000001")
    expect(page.get_by_label("Time for each contract")).to_have_value("60m")

    page.get_by_label("Dollars for the run").fill("4")
    button(page, "Resume").click()
    expect(page.locator(".hint")).to_contain_text("Raise its limit: dollars for the run")
    assert stored(1) == run
    page.get_by_label("Dollars for the run").fill(" $12.50")
    button(page, "Resume").click()

    expect(page.locator("#head .badge")).to_have_text("orphaned")
    limits = stored(1).request.target.limits
    assert (limits.max_cost, limits.deadline) == (12.5, 3600)


def held_change(repo):
    source = CALC["calc.py"] + "\n\ndef triple(x):\n    if x:\n        return x * 3\n    return 0\n"
    repo.branch("held", {"calc.py": source})
    base, commit = repo.git("rev-parse", "main", "held").split()
    last = source.count("\n")
    hold = Kind.API_CHANGED.found("`half` has another default.", "calc.py", last - 3)
    judgement = Judgement(
        findings=(hold,),
        lines_not_run=(LinesNotRun(file="calc.py", lines=(last,)),),
        live_mutants=(LiveMutant(file="calc.py", line=last - 1, edit="`*` → `/`"),),
        differences=(Difference(call="half(-1)", before="-0.5", after="<b>", intended=False),),
        inputs_compared=57,
    )
    candidate = Candidate(base=base, tree=commit, commit=commit, revision=0, judgement=judgement)
    question = Question(kind="change", text=hold.message)
    run = waiting(1, question=question, candidate=candidate, commit=commit)
    return run.model_copy(update={"base": base, "mirror": str(repo.path / ".git")})


def test_a_held_change_is_decided_beside_its_evidence(opened, repo):
    page = opened(held_change(repo))
    page.get_by_role("link", name="Read the diff").click()

    expect(page.locator("#behaviour")).to_contain_text("-0.5 → <b>")
    expect(page.locator("#diff .idle")).to_contain_text("return 0")
    expect(page.locator("tr:has-text('return x * 3') + tr")).to_contain_text("live mutant")
    expect(page.locator("tr:has-text('def triple') + tr")).to_contain_text("another default")
    diff, approve = page.locator("#diff").bounding_box(), button(page, "Approve")
    assert approve.bounding_box()["x"] > diff["x"] + diff["width"]

    expect(page.locator(".hint")).to_contain_text("does not act on your words")
    page.get_by_label("Your reason").fill("Rename it too")
    approve.click()
    expect(page.locator("#done")).to_contain_text("will not be acted on")
    expect(page.locator("main")).to_contain_text("were only logged")


def test_all_of_a_long_plan_comes_before_approve_on_a_phone_in_plain_words(opened):
    first = waiting(1).jobs[0]
    terms = [
        {"id": f"c{n}", "depends_on": ("c0",) * bool(n), "goal": "Do. " * 40} for n in range(8)
    ]
    jobs = [
        first.model_copy(update={"contract": first.contract.model_copy(update=t)}) for t in terms
    ]
    plan = Question(kind="plan", text=describe_for_person(jobs))
    page = opened(waiting(1, question=plan), viewport=PHONE)

    asked = page.locator(".asked")
    expect(asked).to_contain_text("It may change any file. It follows step 1.")
    assert "**" not in asked.inner_text()
    assert asked.evaluate("box => box.scrollHeight === box.clientHeight")
    box = asked.bounding_box()
    assert button(page, "Approve").bounding_box()["y"] > box["y"] + box["height"] > 700


def test_the_pages_agree_on_todays_cost_and_each_tile_says_what_it_counts(opened):
    old = made_up("00000001", created=time.time() - DAY, cost=2, escalations=1)
    page = opened(old, waiting(2, cost=0))
    page.goto("/stats")

    async def charge(store):
        for name in (old.id, "a verify"):
            sql = "INSERT INTO charges VALUES (?, '-', 'verifier', 'm', ?, 1.5, 1, 1, 0, 0, 0)"
            await store.database.rows(sql, name, time.time())

    in_store(charge)

    page.goto("/")
    expect(page.locator("#runs-title")).to_contain_text("$3.00 charged today")
    page.goto("/stats")
    expect(page.locator(".chart rect.cost").last).to_contain_text("cost: $3.00")
    expect(page.locator(".tiles .card", has_text="Cost").first).to_contain_text("$5.00")
    tile = page.locator(".tiles .card", has_text="Needed a person")
    expect(tile).to_contain_text("100%of the runs, at least once; 1 waiting now")


def test_one_of_134_runs_is_found(opened):
    runs = [made_up(f"{n:08}", issue=f"Issue {n}", created=n + 1) for n in range(1, 134)]
    page = opened(made_up("00000000", issue="Größe is wrong", created=1), *runs)

    page.get_by_role("searchbox").fill(" WRONG grösse ")
    page.keyboard.press("Enter")

    expect(page.locator("#list .what a")).to_have_text(["Größe is wrong"])
