"""Other tools' coverage is read, scripts take counters, and mutants spare what only talks."""

import pytest

from worktrees.coverage.javascript import instrument
from worktrees.coverage.points import ChangedFile, Point
from worktrees.coverage.reports import read_reports
from worktrees.languages.parsing import parse
from worktrees.mutants.making import make_mutants


def changed(path, text, lines=range(1, 99)):
    return ChangedFile(path, text.encode(), lines, parse(path, text))


@pytest.mark.parametrize(
    "report",
    [
        "SF:/any/src/app/A.kt\r\nDA:1,2\r\nDA:2,0\r\nDA:7,0\r\nBRDA:1,0,1,-\r\nend_of_record\r\n",
        '<coverage><class filename="app/A.kt"><lines><line number="2" hits="0"/>'
        '<line number="1" hits="2" condition-coverage="50% (1/2)"/></lines></class></coverage>',
        '<report><package name="app"><sourcefile name="A.kt"><line nr="1" ci="3" mb="1" cb="1"/>'
        '<line nr="2" ci="0"/></sourcefile></package></report>',
    ],
    ids=["lcov", "cobertura", "jacoco"],
)
def test_a_report_gives_the_changed_lines_and_branches_and_a_broken_one_nothing(report):
    files = [changed("src/app/A.kt", "", {1, 2}), changed("src/B.kt", "")]
    found = read_reports(["<coverage", "SF:src/B.kt\nDA:x", report], files)
    assert list(found) == ["src/app/A.kt"]
    points = found["src/app/A.kt"]
    assert (points.pop(Point(1)), points.pop(Point(2))) == ({""}, set())
    assert [(point.line, tests) for point, tests in points.items()] == [(1, set())]


def test_counters_move_no_line_and_leave_the_script_valid():
    text = (
        '"use strict"\nconst f = (a) => a ? 1 : 2\nouter: for (;;) if (f) continue outer\n'
        "if (f) f(); else if (g) { g() } else h()\nswitch (f) { case 1: f(); default: g() }\n"
        "while (f) if (f) if (g) f()\n"
    )
    counted, points = instrument(changed("a.js", text), 0)
    assert not parse("a.js", counted).problem
    assert counted.startswith('"use strict"\n')
    assert counted.count("\n") == text.count("\n")
    assert counted.count("mergewrightHit") == len(points)
    assert {point.line for point in points} == {2, 3, 4, 5, 6}


def test_a_changed_line_counts_for_the_statement_that_it_continues():
    text = 'def f(x):\n    """Doc."""\n    if x:\n        return g(\n            x,\n        )\n'
    assert changed("a.py", text, {1, 2, 5}).starts == {4}


def test_each_line_gets_one_mutant_but_logging_and_messages_get_none():
    text = (
        "def f(x, log):\n    log.info('%d', x + 1)\n    if x < 0 and x + 1:\n"
        "        msg = x + 2\n        raise ValueError(\n            x + 3)\n    return g(x)\n"
    )
    mutants = make_mutants(changed("a.py", text))
    assert [(m.line, m.replacement) for m in mutants] == [(3, "or"), (5, "pass"), (7, "None")]
    for mutant in mutants:
        compile(mutant.source, "a.py", "exec")
        assert mutant.source.count(b"\n") == text.count("\n")


def test_the_value_of_an_arrow_function_gets_a_mutant_unless_it_only_talks():
    text = "const slug = (s) => s.trim().toLowerCase()\nconst say = (s) => console.log(s)\n"
    (mutant,) = make_mutants(changed("a.js", text))
    assert mutant.source.startswith(b"const slug = (s) => undefined\n")


def test_a_statement_gets_a_mutant_where_its_changed_line_offers_none():
    text = "def f(x):\n    save(\n        x.name,\n    )\n    save(\n        x + y,\n    )\n"
    mutants = make_mutants(changed("a.py", text, {3, 6}))
    assert [(m.line, m.replacement) for m in mutants] == [(2, "pass"), (6, "-")]
