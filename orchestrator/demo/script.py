"""The script holds the demo model's replies. Each first fix is sent back.

One breaks a test. The other passes its tests, and changes a result that they miss.
"""

import shlex
import sys

from agents.models.model import Arguments
from agents.models.replay import Script

PYTHON = shlex.quote(sys.executable)
CHECK = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -q"
Call = tuple[str, Arguments]


def _run(code: str) -> Call:
    return "bash", {"command": f"{PYTHON} -c {shlex.quote(code)}"}


def _edit(path: str, old: str, new: str) -> Call:
    return "edit", {"path": path, "old_text": old, "new_text": new}


def _add_test(path: str, before: str, name: str, assertion: str) -> Call:
    return _edit(path, before, f"def {name}():\n    assert {assertion}\n\n\n{before}")


def _finish(summary: str) -> Call:
    return "finish", {"status": "done", "summary": summary}


def _contract(name: str, goal: str) -> Arguments:
    return {"id": name, "goal": goal, "scope": [f"{name}.py", f"test_{name}.py"], "depends_on": []}


_PAIRS = "    pairs = [line if isinstance(line, tuple) else (line, 1) for line in lines]\n"
_CAPWORDS = '" ".join(word.capitalize() for word in name.split())'
_HASTY = "    return sum(price * count for price, count in lines)"

SCRIPT: Script = {
    ("-", "planner", 1): [
        ("bash", {"command": "cat prices.py names.py"}),
        (
            "submit_plan",
            {
                "contracts": [
                    _contract("prices", "total() multiplies each price by its count."),
                    _contract("names", "label() drops the spaces around a name."),
                ]
            },
        ),
    ],
    ("prices", "worker", 1): [
        _run("from prices import total; print(total([(250, 3)]))"),
        _add_test("test_prices.py", "def test_empty", "test_counts", "total([(250, 3)]) == 750"),
        _edit("prices.py", f"{_PAIRS}    return sum(price for price, count in pairs)", _HASTY),
        _finish("total() ignored the count. It now multiplies by it."),
    ],
    ("prices", "worker", 2): [
        _edit("prices.py", _HASTY, _PAIRS + _HASTY.replace("lines", "pairs")),
        ("bash", {"command": f"{CHECK} test_prices.py"}),
        _finish("total() multiplies by the count, and a bare price still counts once."),
    ],
    ("names", "worker", 1): [
        _run("from names import label; print(repr(label('  green tea ')))"),
        _add_test("test_names.py", "def test_words", "test_spaces", 'label(" tea ") == "Tea"'),
        _edit("names.py", "name.title()", _CAPWORDS),
        ("bash", {"command": f"{CHECK} test_names.py"}),
        _finish("label() capitalises each word, and drops the spaces around them."),
    ],
    ("-", "verifier", 1): [
        _run("from names import label; print(label('earl-grey'))"),
        (
            "submit_verdict",
            {
                "verdict": "revise",
                "blocking_issues": [
                    {
                        "contract": "names",
                        "summary": "The issue does not ask for the difference that the gate found.",
                        "evidence": "label('earl-grey') was 'Earl-Grey', and is now 'Earl-grey'.",
                    }
                ],
                "evidence": "A word after a hyphen has lost its capital.",
                "confidence": 0.9,
            },
        ),
    ],
    ("names", "worker", 2): [
        _edit("names.py", _CAPWORDS, "name.strip().title()"),
        ("bash", {"command": f"{CHECK} test_names.py"}),
        _finish("label() strips the name, and capitalises it as it did before."),
    ],
    ("-", "verifier", 2): [
        _run("import names, prices; print(prices.total([(5, 0), 7, (2, 4)]), names.label('\\ta'))"),
        (
            "submit_verdict",
            {
                "verdict": "pass",
                "blocking_issues": [],
                "evidence": "A zero count, mixed lines and a leading tab all come out right.",
                "confidence": 0.9,
            },
        ),
    ],
}
