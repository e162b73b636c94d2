"""Every landing rule is taken through every route: `merge`, `fix --into` and the bot's `merge`."""

import shlex
from dataclasses import dataclass, field

import pytest

from tests.bot.conftest import on, play, quick_with
from tests.repos import CALC, CALC_FIX, QUICK_CHECK
from tests.scenarios.harness import finish, write

__all__ = ["on", "play", "quick_with"]

# The project has one package. Version N installs `dep`, which holds that number, and `depN`.
PACKAGED = {
    ".gitignore": CALC[".gitignore"] + "dep*.py\n",
    "requirements.txt": "dep==1\n",
    "test_dep.py": "import dep\n\n\ndef test_dep():\n    assert dep.VERSION < 3\n",
}
SETUP = (
    "cat requirements.txt >> {log} && ! grep -q 404 requirements.txt"
    " && sed 's/dep==/VERSION = /' requirements.txt > dep.py"
    " && touch dep$(cut -d= -f3 requirements.txt).py"
)
NEEDS_TWO = "import dep\nimport dep2\n\n\ndef test_new_dep():\n    assert dep.VERSION == 2\n"
LAST = {"last.txt": "The last commit on main.\n"}
WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}
BROKEN = {"calc.py": CALC_FIX["calc.py"].replace("x / 2", "x / 3")}
SMALL = {"test_small.py": "import dep\n\n\ndef test_small():\n    assert dep.VERSION == 1\n"}


def bump(version):
    return {"requirements.txt": f"dep=={version}\n"}


@dataclass
class Rule:
    """The change is the fix with `files`. `says` is in the refusal, unless the change lands."""

    files: dict = field(default_factory=dict)
    says: str | None = None
    check: str = QUICK_CHECK
    approved: bool = False
    meanwhile: tuple | None = None
    """During the first check, main moves to these files on top of this commit."""
    installs: tuple = ()
    """The versions of the package that `setup` sees. With none, the project has no package."""
    but: dict = field(default_factory=dict)
    """By route, the fields that differ."""


# The command line has no way to approve a hold.
STAYS_HELD = {"merge": {"says": "what the project installs", "installs": (1,)}}
# A run's change is one commit of our own, which can be made again on the new tip.
REPLAYED = {"fix": {"says": None}}
RULES = {
    "green": Rule(),
    "unchecked": Rule(check="none", says="none`"),
    "red": Rule(BROKEN, "test_half"),
    "red and approved": Rule(BROKEN, "test_half", approved=True),
    "held": Rule(WORKFLOW, "ci.yml"),
    "held and approved": Rule(WORKFLOW, approved=True, but={"merge": {"says": "ci.yml"}}),
    "bump": Rule(bump(2), "what the project installs", installs=(1,)),
    "bump that needs the new package": Rule(
        bump(2) | {"test_new.py": NEEDS_TWO}, approved=True, installs=(1, 2), but=STAYS_HELD
    ),
    "bump that breaks a test": Rule(
        bump(3), "test_dep", approved=True, installs=(1, 3), but=STAYS_HELD
    ),
    "bump that cannot be installed": Rule(
        bump(404), "cannot be installed", approved=True, installs=(1, 404), but=STAYS_HELD
    ),
    "target moves": Rule(meanwhile=("main", {"other.txt": "More.\n"})),
    "target moves and conflicts": Rule(
        says="conflict", meanwhile=("main", {"calc.py": CALC["calc.py"].replace("x * x", "x**2")})
    ),
    "target moves to other packages": Rule(
        SMALL, "test_small", meanwhile=("main", bump(2)), installs=(1, 2)
    ),
    "target is reset": Rule(says="is not in main", meanwhile=("main~1", None), but=REPLAYED),
    "target is amended": Rule(
        says="is not in main", meanwhile=("main~1", {"other.txt": "Instead.\n"}), but=REPLAYED
    ),
    "target drops what the change edits": Rule(
        {"last.txt": "Edited.\n"}, "is not in main", meanwhile=("main~1", None)
    ),
}


def by_merge(bot, play, files, approved):
    bot.hosted.clone.branch("change", files)
    bot.hosted.clone.git("checkout", "--detach")  # So that main can move with no files to update.
    result = bot.cli("merge", "change", "--into", "main", *bot.flags, "--json")
    return result.out + result.err


def by_fix(bot, play, files, approved):
    bot.hosted.clone.git("checkout", "--detach")
    play["worker"] = [write(files), finish()]
    result = bot.cli("fix", "Double it", "--into", "main", "--max-hops", 1, *bot.flags, "--json")
    if approved and result.json["waiting_for"] == "change":
        result = bot.cli("approve", result.json["id"], "--json")
    return result.out + result.err


def by_bot(bot, play, files, approved):
    bot.set(bot__verify_pulls=False)
    number = bot.hosted.pull("change", files)
    if approved:
        bot.hosted.comment(number, "@mergewright approve")
    return bot.order(number, "merge")


ROUTES = {"merge": by_merge, "fix": by_fix, "bot": by_bot}


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", RULES)
def test_each_rule_holds_on_each_route(name, route, quick_with, on, play, tmp_path):
    rule = Rule(**vars(RULES[name]) | RULES[name].but.get(route, {}))
    log = tmp_path / "installed"
    log.touch()
    setup = {"mergewright.toml": f'setup = "{SETUP.format(log=log)}"\n'}
    forge = quick_with(CALC | (PACKAGED | setup if rule.installs else {}))
    clone, check = forge.clone, rule.check
    before = clone.commit(LAST)
    forge.push("main")
    home = forge.url if route == "bot" else str(clone.path / ".git")
    if rule.meanwhile:
        start, files = rule.meanwhile
        moved = clone.branch("moved", files, start) if files else clone.git("rev-parse", start)
        forge.push(f"{moved}:refs/heads/moved")
        move = ["git", "--git-dir", home, "update-ref", "refs/heads/main", moved, before]
        check, before = f"{shlex.join(move)} 2>/dev/null; {check}", moved
    bot = on(forge)
    bot.flags = ["--check", check, "--no-sandbox"]

    said = ROUTES[route](bot, play, CALC_FIX | rule.files, rule.approved)

    after = forge.fetch()["main"] if route == "bot" else clone.git("rev-parse", "main")
    if rule.says:
        assert (after, rule.says in said) == (before, True), said
    else:
        changed = clone.git("diff", "--name-only", before, after).split()
        assert changed == sorted(CALC_FIX | rule.files), said
        assert clone.git("merge-base", before, after) == before
    assert set(log.read_text().split()) == {f"dep=={version}" for version in rule.installs}


@pytest.mark.slow
@pytest.mark.parametrize("ahead", [True, False])
def test_only_the_fix_lands_from_a_base_that_is_not_the_target(ahead, quick_with, on, play):
    forge = quick_with(CALC)
    clone, bot = forge.clone, on(forge)
    clone.branch("feature", {"feature.txt": "Not for main.\n"})
    before = clone.git("rev-parse", "main") if ahead else clone.commit(LAST)

    run = bot.cli.fix("--base", "feature", "--into", "main").json

    assert (run["state"], run["commit"]) == ("done", clone.git("rev-parse", "main"))
    assert clone.git("rev-parse", "main^@") == before
    assert clone.git("diff", "--name-only", before, "main").split() == sorted(CALC_FIX)
