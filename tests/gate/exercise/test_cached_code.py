"""Code that an earlier test ran, and whose result was kept, still belongs to the proof."""

import pytest

from tests.gate.bench import Bench, kinds

SOURCE = """import re

KEPT = []


def pattern():
    text = (
        "[a-z]"
        "{1,8}"
    )
    return re.compile(text)


def is_word(text):
    KEPT[:] = KEPT or [pattern()]
    return bool(KEPT[0].fullmatch(text))
"""
TEST = "from words import is_word\n\n\ndef test_{0}():\n    assert is_word({0!r})\n"


@pytest.mark.slow
async def test_a_fix_to_a_cached_function_is_part_of_its_proof(tmp_path):
    base = {"words.py": SOURCE, "test_first.py": TEST.format("ab")}
    bench = await Bench.open(tmp_path, base, hunk_seconds=600)

    change = {"words.py": SOURCE.replace("a-z", "a-z0-9"), "test_second.py": TEST.format("a1")}
    judgement = await bench.judge(change)

    assert (judgement.change, kinds(judgement)) == ("fix", set())
