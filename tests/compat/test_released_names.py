"""Every public name of a released commit still imports, and takes the arguments that it took."""

import ast
import asyncio
import inspect
import re
import sys
import textwrap
import warnings
from importlib import import_module
from pathlib import Path

import pytest

from mergewright_compat.moved import ARGUMENTS, MODULES, NAMES
from orchestrator.config.settings import Settings
from orchestrator.store.figures import read_figures
from orchestrator.store.store import Store
from tests.compat.released_names import attributes
from tests.insight.records import made_up, store_all

RELEASED = [
    line.split()
    for path in Path(__file__).with_name("released").iterdir()
    for line in path.read_text().splitlines()
]
OURS = {words[0].split(".")[0] for words in RELEASED} | {"mergewright_compat"}


def has_member(kind, name):
    if hasattr(kind, name):
        return True
    ours = [each for each in kind.__mro__ if each.__module__.split(".")[0] in OURS]
    sources = (ast.parse(textwrap.dedent(inspect.getsource(each))).body[0] for each in ours)
    return any(name in attributes(source) for source in sources)


def refuses(function, positional, keywords):
    """Why a released call does not fit, by position or by keyword, if it does not."""
    place = ARGUMENTS.get(function.__module__, {}).get(function.__qualname__, {})
    signature = inspect.signature(function)
    first = [None] * (next(iter(signature.parameters), "") == "self")
    try:
        signature.bind(*first, *positional, **{place.get(k, k): None for k in keywords})
        first += [None] * positional.count("_")
        named = [place.get(k, k) for k in (*positional, *keywords) if k != "_"]
        signature.bind(*first, **dict.fromkeys(named))
    except TypeError as error:
        return str(error)
    return None


def fault(module, entry):
    path, positional, keywords = re.fullmatch(r"([\w.]+)(?:\((.*);(.*)\))?", entry).groups()
    name, _, member = path.partition(".")
    if not hasattr(module, name):
        return "is gone"
    found = getattr(module, name)
    if member and not has_member(found, member):
        return "is gone"
    if positional is None:
        return None
    words = [re.findall(r"\w+", each) for each in (positional, keywords)]
    if member:
        member = ARGUMENTS.get(found.__module__, {}).get(found.__name__, {}).get(member, member)
    return refuses(getattr(found, member) if member else found, *words)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_released_name_works():
    faults = [
        f"{name}.{entry}: {why}"
        for name, *entries in RELEASED
        for entry in entries
        if (why := fault(import_module(name), entry))
    ]
    assert not faults, "\n".join(faults)


def test_every_moved_name_warns():
    for module, *entries in RELEASED:
        for name in {re.match(r"\w+", entry)[0] for entry in entries}:
            if module in MODULES or name in NAMES.get(module, ()):
                with pytest.warns(DeprecationWarning, match=f"{module}.{name} is deprecated: use"):
                    getattr(import_module(module), name)


def test_an_old_path_gives_the_same_object_and_blames_the_importing_line():
    from worktrees.git.mirror import Mirror

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        from worktrees.mirror import Mirror as Old
    assert Old is Mirror
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_star_import_and_a_patch_reach_the_new_module(monkeypatch):
    scope = {}
    exec("from orchestrator.crew import *", scope)
    assert scope["Crew"] is sys.modules["orchestrator.dispatch.launcher"].Launcher
    monkeypatch.setattr("orchestrator.merge_queue.MAX_ROUNDS", 77)
    assert sys.modules["orchestrator.changes.merge_queue"].MAX_ROUNDS == 77
    monkeypatch.undo()
    assert sys.modules["orchestrator.changes.merge_queue"].MAX_ROUNDS != 77


def test_an_old_keyword_and_attribute_work_with_a_warning():
    from orchestrator.flow.context import Context

    with pytest.warns(DeprecationWarning, match="argument crew"):
        context = Context(None, crew="ours")
    with pytest.warns(DeprecationWarning, match=r"Context\.crew"):
        assert context.crew == context.launcher == "ours"


def test_a_name_that_never_was_is_an_import_error():
    with pytest.raises(ImportError):
        from orchestrator.crew import Captain  # noqa: F401


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_statistics_over_a_list_of_runs_are_as_released(home):
    from orchestrator.insight.stats import grouped, summarise
    from orchestrator.web.charts import cost

    store_all(home, [made_up("a", cost=1), made_up("b", "failed", repo="/mill", cost=2)])
    with Store(Settings(home=home)) as store:
        runs = asyncio.run(read_figures(store.database, str))
    assert (summarise(runs).runs, summarise(runs).cost_per_accepted_fix) == (2, 3)
    by_repo = grouped(runs, lambda run: run.repo)
    assert [(repo, each.cost) for repo, each in by_repo.items()] == [("/mill", 2), ("/shop", 1)]
    assert [block.height for block in cost(list(by_repo), by_repo).blocks] == [100, 50]
