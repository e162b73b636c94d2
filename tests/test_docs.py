"""The manual's examples load, parse and run, its links lead somewhere, and it is current."""

import re
import shlex
import tomllib
from functools import cache
from itertools import dropwhile, takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from docs.reference import PAGES
from orchestrator.cli.main import build_app
from orchestrator.config.reading import explained, fields_of
from orchestrator.config.repository import RepositoryFile
from orchestrator.config.settings import Settings, variable_of
from tests.repos import CALC_FIX, QUICK_CHECK
from tests.scenarios.conftest import cli  # noqa: F401
from worktrees.project import Project

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
KEYLESS = {"init", "doctor", "verify", "merge", "status", "stats", "gc", "lessons"}
each_page = pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)


@cache
def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def fenced(page, *languages):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info in languages]


def invocations(script):
    """The arguments of each `mergewright` command in some lines of shell."""
    for line in script.replace("\\\n", " ").splitlines():
        if "mergewright " not in line:
            continue
        lexer = shlex.shlex(re.sub(r"\d>", ">", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        rest = iter(list(lexer))
        for first in rest:
            words = [first, *takewhile(lambda word: word.strip("|&;<>()"), rest)]
            program, *arguments = [*dropwhile(re.compile(r"\w+=").match, words)] or [""]
            if Path(program).name == "mergewright" and arguments:
                yield arguments


def examples(page):
    typed = [re.findall(r"^\$ (.*)", block, re.MULTILINE) for block in fenced(page, "console")]
    scripts = [*fenced(page, "sh", "bash", "shell"), *map("\n".join, typed)]
    return [arguments for script in scripts for arguments in invocations(script)]


@cache
def program():
    return get_command(build_app())


def parse(arguments):
    """The values that the command would be called with."""
    name, *rest = arguments
    assert name in program().commands, f"there is no command `{name}`"
    return program().commands[name].make_context(name, rest).params


def known_flags(command):
    return {"--help", *(flag for each in command.params for flag in each.opts)}


@pytest.mark.parametrize("name", PAGES)
def test_the_references_are_current(name):
    assert (ROOT / "docs" / name).read_text("utf-8") == PAGES[name](), "run `make docs`"


@each_page
def test_toml_blocks_load_as_settings(page):
    for block in fenced(page, "toml"):
        values, first = tomllib.loads(block), block.splitlines()[0]
        ours = "mergewright.toml" in first or values.keys() & Project.model_fields.keys()
        model = RepositoryFile if ours and "config.toml" not in first else Settings
        with explained(model, page.name):
            model.model_validate(values if model is RepositoryFile else {"home": "."} | values)


@each_page
def test_commands_parse(page):
    spans = [t.content for t in tokens(page) if t.type == "code_inline"]
    mentions = [words for span in spans for words in invocations(span)]
    for name, *rest in (*mentions, *examples(page)):
        if name.startswith("-"):
            assert name in known_flags(program())
            continue
        assert name in program().commands, f"there is no command `{name}`"
        flags = {word.partition("=")[0] for word in rest if word.startswith("--")}
        assert flags <= known_flags(program().commands[name]), [name, *rest]
    for arguments in examples(page):
        if "--help" not in arguments and not arguments[0].startswith("-"):
            parse(arguments)


@each_page
def test_variables_name_settings(page):
    names = {variable_of(name) for name, _ in fields_of(Settings)}
    pattern = "|".join(name.replace("__NAME__", r"__\w+__") for name in names)
    for variable in re.findall(r"MERGEWRIGHT_\w+__\w+", page.read_text("utf-8")):
        assert re.fullmatch(pattern, variable), variable


@each_page
def test_relative_links_resolve(page):
    links = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    for link in map(urlsplit, filter(None, links)):
        if link.scheme:
            continue
        target = page.parent / unquote(link.path) if link.path else page
        assert target.exists(), link.geturl()
        if link.fragment and target.suffix == ".md":
            assert link.fragment in anchors(target), link.geturl()


def anchors(page):
    found = tokens(page)
    titles = (found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def is_runnable(arguments):
    """It needs no key, forge or earlier run, and names no repository or check of its own."""
    name, *rest = arguments
    if name not in KEYLESS or {"--help", "--repo", "--check", "--setup", "--issue"} & {*rest}:
        return False
    if name == "verify":
        return "--no-review" in rest or not rest or rest[0] == "--last"
    return name == "merge" or not rest or rest[0].startswith("--")


# Of those that differ only in their values, such as the names of branches, the longest is run.
RUNNABLE = {
    (words[0], *(word for word in words if word.startswith("--"))): shlex.join(words)
    for words in sorted((words for page in MANUAL for words in examples(page)), key=len)
    if is_runnable(words)
}


@pytest.mark.parametrize("line", sorted(RUNNABLE.values()))
def test_keyless_examples_run(line, cli, repo, monkeypatch):  # noqa: F811
    arguments = shlex.split(line)
    values = parse(arguments)
    repo.commit({"mergewright.toml": f"check = '''{QUICK_CHECK} '''"})
    monkeypatch.setenv("MERGEWRIGHT_SANDBOX__ENABLED", "false")
    for name in {values.get("base"), values.get("into")} - {None, "main"}:
        repo.git("branch", name)
    for name in filter(None, values.get("refs") or [values.get("ref")]):
        if name == "HEAD":
            repo.git("checkout", "-b", "work")
            repo.commit(CALC_FIX)
        else:
            repo.branch(name, CALC_FIX if arguments[0] == "verify" else {f"{name}.md": "Words."})
    if arguments[0] == "verify" and not values.get("ref"):
        (repo.commit if values["last"] else repo.write)(CALC_FIX)
    result = cli(*arguments)
    if arguments[0] == "doctor":  # Only the key is missing.
        assert (result.status, result.out.count("failed")) == (2, 1), result
    else:
        assert result.status == 0, result
