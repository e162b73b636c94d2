"""With a forge set, a run's page leads to its issue and its pull request. On a real Gitea."""

import pytest
from playwright.sync_api import expect

from tests.forge.hosted import LABEL
from tests.web.browser import browser_page, serve


@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_the_links_lead_to_the_issue_and_the_pull_request(gitea, on):
    bot = on(gitea)
    number = gitea.issue(labels=[LABEL])
    name = bot.sweep().json["id"]
    [pull] = gitea.pulls()

    with browser_page() as page:
        page.goto(serve(bot.cli)[1])
        expect(page.locator("#services")).to_contain_text("The bot is on")
        page.locator(f"#run-{name} a").click()
        for link, wanted in (("Issue", number), ("Pull request", pull["number"])):
            page.locator("#head").get_by_role("link", name=link).click()
            expect(page.locator("#issue-title-display h1")).to_contain_text(f"#{wanted}")
            page.go_back()
