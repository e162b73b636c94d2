"""Firefox restores forms in its own way. Playwright cannot drive a stock one, so Selenium does."""

import shutil
from pathlib import Path

import pytest
from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.insight.records import store_all
from tests.web.browser import serve
from tests.web.test_deciding import stored, waiting

pytestmark = [pytest.mark.needs("firefox", "geckodriver"), pytest.mark.slow]


@pytest.fixture
def firefox():
    options = FirefoxOptions()
    options.binary_location = str(Path(shutil.which("firefox")).resolve())
    options.add_argument("-headless")
    with Firefox(options, FirefoxService(shutil.which("geckodriver"))) as browser:
        yield browser


def test_a_draft_stays_with_its_run_through_arrivals_back_and_other_answers(
    cli, home, monkeypatch, firefox
):
    def part(number, selector):
        return firefox.find_element(By.CSS_SELECTOR, f'[id^="ask-{number:08}"] {selector}')

    def shows(place, words):
        WebDriverWait(firefox, 120).until(lambda _: words in firefox.find_element(value=place).text)

    def drafts():
        boxes = firefox.find_elements(By.TAG_NAME, "textarea")
        return {box.get_attribute("data-run"): box.get_property("value") for box in boxes}

    monkeypatch.chdir(home.parent)
    store_all(home, map(waiting, range(2, 7)))
    firefox.get(serve(cli)[1])
    part(6, "textarea").send_keys("Round up")
    store_all(home, [waiting(7)])
    shows("news", "1 new question")
    assert firefox.switch_to.active_element.get_property("value") == "Round up"

    part(6, "h3 a").click()
    shows("content", "Timeline")
    assert drafts() == {"00000006": "Round up"}
    store_all(home, [waiting(1)])
    firefox.back()
    shows("content", "Issue 2")
    part(2, ".primary").click()
    shows("done", "Approved “Issue 2”")

    assert {run: words for run, words in drafts().items() if words} == {"00000006": "Round up"}
    assert (stored(2).plan_approved, stored(2).amendments) == (True, [])
