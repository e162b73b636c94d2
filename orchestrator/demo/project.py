"""This module creates the project that the demo fixes."""

from pathlib import Path

from git import Git

ISSUE = """Receipts show wrong totals and wrong names

`total([(250, 3)])` gives 250 cents. Three items at 250 should come to 750.
And `label("  green tea ")` keeps the spaces around the name.
"""

FILES = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "prices.py": '''def total(lines):
    """The sum, in cents, of (price, count) pairs. A bare price counts once."""
    pairs = [line if isinstance(line, tuple) else (line, 1) for line in lines]
    return sum(price for price, count in pairs)
''',
    "names.py": '''def label(name):
    """A product's name as a receipt prints it."""
    return name.title()
''',
    "test_prices.py": """from prices import total


def test_empty_receipt():
    assert total([]) == 0


def test_bare_prices_count_once():
    assert total([100, 50]) == 150
""",
    "test_names.py": """from names import label


def test_words_are_capitalised():
    assert label("green tea") == "Green Tea"
""",
}


def create(folder: Path) -> None:
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    git = Git(folder)
    git.update_environment(GIT_CONFIG_GLOBAL="/dev/null", GIT_CONFIG_NOSYSTEM="1")
    git.init("--initial-branch=main")
    git.add("--all")
    git(c=["user.name=Demo", "user.email=demo@localhost"]).commit("-m", "Print receipts")
