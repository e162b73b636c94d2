"""Starts the real `serve`, and real Chromium."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.scenarios.harness import ended

expect.set_options(timeout=120_000)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


def serve(cli):
    process = cli.start("serve", "--port", 0)
    line = process.stdout.readline()
    assert line.startswith("Dashboard: "), ended(process)
    return process, line.split()[1]


@contextmanager
def browser_page(**options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, errors = browser.new_context(**options).new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and errors.append(said))
        yield page
        browser.close()
    assert errors == []


def aside(function, *arguments):
    """Playwright holds this thread's event loop."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments).result()
