"""A trial commit is refused wherever git, with the base's hooks, would refuse it."""

import pytest

from worktrees.git.objects import identity_variables
from worktrees.pool.hooks import run_hooks

ADA = ("Ada", "ada@example.invalid")
REFUSE = "#!/bin/sh\necho Refused; exit 1\n"
ALLOW = "#!/bin/sh\n"


def scripts(repo, files):
    repo.write(files)
    for name in files:
        (repo.path / name).chmod(0o755)


def link(repo, name, target):
    (repo.path / name).parent.mkdir(exist_ok=True)
    (repo.path / name).unlink(missing_ok=True)
    (repo.path / name).symlink_to(target)


@pytest.fixture
def verdict(repo, open_pool):
    async def verdict(change, meanwhile=lambda: None, sandbox=False):
        pool = await open_pool(repo, sandbox={"enabled": sandbox})
        meanwhile()
        files = {name: text.encode() for name, text in change.items()}
        tree, who = await pool.mirror.replace(pool.base, files), identity_variables(ADA, ADA)
        answer = await run_hooks(pool, tree, [pool.base], "Subject", "main", who)
        return getattr(answer, "output", "Committed")

    return verdict


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("folder", ["tools", ".git/hooks"])
async def test_one_script_that_serves_many_hooks_knows_which_it_is(repo, verdict, folder):
    dispatch = '#!/bin/sh\n[ "${0##*/}" != commit-msg ] || { echo Refused; exit 1; }\n'
    scripts(repo, {f"{folder}/dispatch": dispatch})
    repo.commit({})
    link(repo, ".git/hooks/commit-msg", repo.path / folder / "dispatch")

    assert await verdict({"new": ""}, sandbox=True) == "Refused"


@pytest.mark.parametrize(
    "call",
    ['ROOT=.; sh -e "$ROOT/tools/rule"', '"$(git rev-parse --show-toplevel)"/tools/outer.sh'],
    ids=["by an interpreter", "through another"],
)
async def test_a_change_cannot_rewrite_a_script_that_a_hook_runs(repo, verdict, call):
    scripts(repo, {"tools/outer.sh": '#!/bin/sh\n. "$(dirname "$0")/rule"\n'})
    repo.commit({"tools/rule": REFUSE})
    scripts(repo, {".git/hooks/pre-commit": f"#!/bin/sh\n{call}\n"})

    assert await verdict({"tools/rule": ALLOW}) == "Refused"


async def test_hooks_see_the_changes_source_and_none_of_its_new_settings(repo, verdict):
    hook = "#!/bin/sh\n[ -e .gitlint ] || { grep . calc.py; git config core.whitespace; exit 1; }\n"
    scripts(repo, {".git/hooks/pre-commit": hook})
    repo.git("config", "core.whitespace", "tab-in-indent")

    assert await verdict({".gitlint": "", "calc.py": "new\n"}) == "new\ntab-in-indent"


@pytest.mark.parametrize("linked", [False, True])
async def test_a_link_in_the_checkout_does_not_replace_the_bases_hook(repo, verdict, linked):
    scripts(repo, {"tools/allow": ALLOW, "tools/refuse": REFUSE, "githooks/pre-commit": REFUSE})
    if linked:
        link(repo, "githooks/pre-commit", "../tools/refuse")
    repo.commit({})
    repo.git("config", "core.hooksPath", "githooks")

    def check_out_the_change():
        link(repo, "githooks/pre-commit", "../tools/allow")

    assert await verdict({"new": ""}, check_out_the_change) == "Refused"
