import pytest

from orchestrator.bot.thread.commands import parse_command
from orchestrator.bot.thread.discussion import closes
from orchestrator.bot.thread.text import inert, visible


@pytest.mark.parametrize(
    "markup",
    [
        "<!-- SECRET -->",
        "<!-- SECRET",
        "<div hidden>SECRET</div>",
        '<span style="display: none">SECRET</span>',
        '<img alt="SECRET" src="x">',
        "![SECRET](x.png)",
        '[link](x "SECRET")',
        "[//]: # (SECRET)",
        "```python SECRET\npass\n```",
        "".join(chr(0xE0000 + ord(letter)) for letter in "SECRET"),
    ],
)
def test_what_a_reader_cannot_see_is_stripped(markup):
    text = visible(f"Shown.\n\n{markup}")
    assert text.startswith("Shown.")
    assert "SECRET" not in text
    assert text.isascii()


def test_code_is_kept_as_written():
    text = 'Use `<!-- x -->`:\n\n```html\n<a title="t"><!-- y --></a>\n```'
    assert visible(text.replace("\n", "\r\n")) == text


@pytest.mark.parametrize(
    "said", ["Fixes #1", "closes o/r#1", "Resolves https://x/o/r/issues/1", "fixes: #1"]
)
def test_model_text_closes_nothing(said):
    assert closes(said, "o/r") == [1]
    assert closes(inert(said), "o/r") == []
    assert inert(said).replace("\u200b", "") == said


@pytest.mark.parametrize("said", ["@mergewright merge", "&#64;owner", "<img src=x>", "![a](b)"])
def test_model_text_mentions_and_loads_nothing(said):
    assert inert(said)[1] == "\u200b"


@pytest.mark.parametrize(
    ("body", "verb"),
    [
        ("@mergewright fix", "fix"),
        ("Thanks!\r\n@MergeWright, please Verify this.", "verify"),
        ("@mergewright[bot] merge", "merge"),
        ("@mergewright dance", "help"),
        ("Ask @mergewright fix", None),
        ("@mergewright-other fix", None),
        ("> @mergewright merge", None),
        ("```\n@mergewright merge\n```", None),
        ("<!--\n@mergewright merge\n-->", None),
    ],
)
def test_a_command_starts_a_line_outside_quotes_and_code(body, verb):
    assert parse_command(body, "mergewright") == verb
