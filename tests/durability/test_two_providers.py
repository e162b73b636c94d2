"""A run whose worker is an `openai:` model, and whose verifier is Claude."""

import pytest

from tests.repos import CALC_FIX
from tests.scenarios.harness import FIX, bash, until

KEY = "a-key-of-plain-words"


@pytest.mark.slow
def test_it_is_killed_and_resumed_to_the_same_tree_on_a_warm_cache(
    cli, machine, play, repo, monkeypatch
):
    variables = {"OPENAI_BASE_URL": f"{play.server.url}/v1", "OPENAI_API_KEY": KEY}
    variables["MERGEWRIGHT_MODELS__WORKER"] = "openai:gpt-5"
    machine.variables |= variables
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    notes = [bash(f"echo {number} >> log") for number in range(40)]
    play["worker"] = [*notes[:20], play.held(notes[20]), *notes[21:], bash(f"echo {KEY}"), *FIX]

    process = machine.fix()
    until(lambda: play.calls("worker", step=20) or not process.alive)
    process.kill()
    play.release.set()
    run = cli("resume", machine.runs()[0].id, "--json").json

    wanted = CALC_FIX | {"log": "".join(f"{number}\n" for number in range(40))}
    for name, text in wanted.items():
        (repo.path / name).write_text(text)
    repo.git("add", "--all")
    assert repo.git("rev-parse", f"{run['branch']}^{{tree}}") == repo.git("write-tree")
    lost, again = play.calls("worker", step=20)
    assert lost.body["chat"] == again.body["chat"]
    assert [call.step for call in play.calls("worker")] == [*range(21), *range(20, 43)]
    assert {call.path for call in play.calls("verifier")} == {"/v1/messages"}

    spend = machine.runs()[0].progress.spend
    share = spend.cache_read_tokens / (spend.tokens - spend.output_tokens)
    assert share > 0.9, share
    assert KEY not in cli("show", run["id"], "--json").out
