import asyncio
import inspect
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator import api
from orchestrator.api.fix_issues import FixOptions, run_issues
from orchestrator.cli.commands import fix, merge, verify
from tests.repos import CALC_FIX, QUICK_CHECK
from tests.scenarios.conftest import cli, play  # noqa: F401
from tests.scenarios.harness import FIX, ISSUE, until

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
QUICKLY = {"check": QUICK_CHECK, "no_sandbox": True}


@pytest.fixture
def model(request, monkeypatch):
    monkeypatch.setenv("MERGEWRIGHT_HUNK_BUDGET", "0")
    return request.getfixturevalue("play")


@pytest.fixture
def command(request):
    return request.getfixturevalue("cli")


def defaults(function, but):
    parameters = inspect.signature(function).parameters
    return {name: each.default for name, each in parameters.items() if name != but}


@pytest.mark.parametrize(
    ("typed", "called"),
    [(verify.verify, api.verify), (merge.merge, api.merge), (fix.fix, run_issues)],
)
def test_each_flag_is_a_documented_keyword_with_the_same_default(typed, called):
    flags = defaults(typed, but="as_json")
    assert flags == defaults(called, but="observer")
    row = next(line for line in PAGE.splitlines() if line.startswith(f"| `{typed.__name__}("))
    assert set(re.findall(r"`(\w+)`", row.split("|")[2])) == set(list(flags)[1:])


def test_the_typed_keywords_of_fix_are_those_that_it_takes():
    assert FixOptions.__annotations__.keys() == defaults(run_issues, but="issues").keys()


@pytest.mark.slow
def test_verify_and_merge_return_what_json_prints(command, repo):
    repo.branch("my-fix", CALC_FIX)
    repo.branch("broken", {"calc.py": "raise ValueError\n"})
    repo.git("branch", "twin")
    printed = command(*command.checked("verify", "my-fix", "--no-review")).json
    judged = asyncio.run(api.verify("my-fix", repo=repo.path, no_review=True, **QUICKLY))
    # The second call finds the base's results cached.
    apart = {"check_runs": 0, "id": ""}
    assert judged.model_dump(mode="json") | apart == printed | apart
    assert judged.verdict == "accepted"

    printed = command(*command.checked("merge", "my-fix", "--into", "twin")).json
    landed = asyncio.run(api.merge(["my-fix", "broken"], into="main", **QUICKLY))
    assert landed.model_dump(mode="json").keys() == printed.keys()
    assert (landed.merged, [each.ref for each in landed.rejected]) == (["my-fix"], ["broken"])
    assert landed.commit == repo.git("rev-parse", "main") == printed["commit"]


def test_fix_returns_what_json_prints(model, command):
    run = asyncio.run(api.fix(ISSUE, **QUICKLY))
    assert (run.state, run.metrics.llm_calls) == ("done", len(model.calls()))
    assert run.model_dump(mode="json") == command("status", run.id, "--json").json


@pytest.mark.slow
async def test_calls_that_overlap_all_finish_and_print_nothing(model, repo, capfd):
    repo.branch("my-fix", CALC_FIX)
    handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
    during = []
    model["worker"] = [lambda _: during.append(signal.getsignal(signal.SIGTERM)) or FIX[0], FIX[1]]
    one, other, judged = await asyncio.gather(
        api.fix(ISSUE, repo=repo.path, **QUICKLY),
        api.fix(ISSUE, repo=repo.path, approve_plan=True, **QUICKLY),
        api.verify("my-fix", repo=repo.path, **QUICKLY),
    )
    assert (one.state, other.waiting_for, judged.review.decision) == ("done", "plan", "accepted")
    assert during == handlers[1:]
    assert [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)] == handlers
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_a_cancelled_fix_can_be_resumed(model, command):
    model["worker"] = [FIX[0], model.held(FIX[1])]

    async def give_up():
        task = asyncio.create_task(api.fix(ISSUE, **QUICKLY))
        await asyncio.to_thread(until, lambda: model.calls("worker", step=1))
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(give_up())
    model.release.set()
    left = command("status", "--json").json
    assert left["orphaned"]
    assert command("resume", left["id"], "--json").json["state"] == "done"


async def test_a_list_gives_a_list_and_the_observer_hears_notes(repo, tmp_path):
    class Notes(list, api.Observer):
        note = list.append

    (file := tmp_path / "12").write_text("From a file")
    repo.write({"calc.py": "edited = True\n"})
    token, notes = "ghp_" + "a1B2c3D4e5F6" * 3, Notes()
    issues = [f"It leaks {token}", file]
    runs = await api.fix(issues, repo=repo.path, detach=True, observer=notes, **QUICKLY)
    assert [run.state for run in runs] == ["created", "created"]
    assert (token in runs[0].model_dump_json(), runs[1].issue) == (False, "From a file")
    assert notes == ["uncommitted edits are not part of the base."]


@pytest.mark.parametrize(
    ("verb", "first", "flags", "cause"),
    [
        (api.verify, "absent", {"no_review": True}, "absent"),
        (api.verify, "main", {}, "--no-review"),
        (api.merge, [], {}, "nothing to merge"),
        (api.merge, "absent", {}, "absent"),
        (api.fix, [], {}, "nothing to fix"),
        (api.fix, Path("absent"), {"detach": True}, "no file absent"),
        (api.fix, ISSUE, {"candidates": 0}, "1 to 16"),
        (api.fix, ISSUE, {"jobs": 0}, "jobs"),
        (api.fix, ISSUE, {"detach": True, "max_hops": 0}, "max_hops"),
        (api.fix, ISSUE, {"detach": True, "pr": True, "diagnose": True}, "exclude each other"),
        (api.fix, ISSUE, {"detach": True, "worker": "nobody"}, "nobody"),
    ],
)
async def test_bad_input_raises_an_error_that_names_it(repo, verb, first, flags, cause):
    with pytest.raises(api.SetupError, match=cause):
        await verb(first, repo=repo.path, **flags, **QUICKLY)


@pytest.mark.slow
def test_the_manuals_example_runs_and_prints_only_its_own_lines(model, repo, monkeypatch):
    repo.commit({"mergewright.toml": f"check = '''{QUICK_CHECK} '''"})
    repo.branch("my-fix", CALC_FIX)
    monkeypatch.setenv("MERGEWRIGHT_SANDBOX__ENABLED", "false")
    code = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
    done = subprocess.run([sys.executable, "-c", code], cwd=repo.path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert [line.split()[0] for line in done.stdout.splitlines()] == [b"['my-fix']", b"done"]
