import asyncio
import json

import pytest

from orchestrator.evaluation.cost_cap import CostCap
from orchestrator.evaluation.tasks import read_tasks
from worktrees.errors import SetupError

INSTANCE = {
    "instance_id": "acme__calc-1",
    "repo": "acme/calc",
    "base_commit": "abc",
    "problem_statement": "One\u2028line",
    "test_patch": None,
    "FAIL_TO_PASS": '["a::b"]',
    "PASS_TO_PASS": ["a::c"],
}
LINE = json.dumps(INSTANCE, ensure_ascii=False)


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return read_tasks([tmp_path / name], "clones/")


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", f"[{LINE}]"), ("a.json", LINE), ("a.jsonl", f"\ufeff{LINE}\r\n\r\n")],
)
def test_instances_are_read_however_they_are_saved(tmp_path, name, text):
    (task,) = read(tmp_path, name, text)
    assert (task.repo, task.base, task.issue) == ("clones/acme/calc", "abc", "One\u2028line")
    assert (task.fail_to_pass, task.pass_to_pass) == (("a::b",), ("a::c",))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no task"),
        (f"{LINE}\n{{", "line 2 is not valid JSON"),
        ("[]", "not a JSON object"),
        (f"{LINE}\n{LINE}", "2 tasks have the id"),
        (json.dumps(INSTANCE | {"instance_id": "../up"}), "`instance_id`"),
        (json.dumps(INSTANCE | {"repo": "acme/.."}), "`repo`"),
        (json.dumps(INSTANCE | {"FAIL_TO_PASS": "a::b"}), "`FAIL_TO_PASS`"),
        (json.dumps(INSTANCE | {"base_commit": None}), "`base_commit`: Field required"),
    ],
)
def test_a_bad_instance_is_named(tmp_path, text, said):
    with pytest.raises(SetupError, match=said):
        read(tmp_path, "a.jsonl", text)


async def test_runs_side_by_side_are_never_promised_more_than_the_cap():
    cost_cap, given = CostCap(12, {"earlier": 1}), []

    async def run(task):
        async with cost_cap.allowance(task, 5) as allowed:
            given.append(allowed)
            await asyncio.sleep(0)
            cost_cap.spent[task] = min(allowed, 3)

    await asyncio.gather(*map(run, "abcde"))
    assert given == [5, 5, 5, 2, 0]
    assert sum(cost_cap.spent.values()) == 12
