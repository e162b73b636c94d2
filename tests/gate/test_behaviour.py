"""The gate runs varied inputs on the old source and the new, and reports where they differ."""

import pytest

from orchestrator.gate.behaviour.planning import choose_tests
from orchestrator.gate.findings import Decision
from orchestrator.gate.summary import describe_exercise
from tests.gate.bench import Bench, kinds
from tests.repos import PYTEST
from worktrees.checks.report import Case, Status

pytestmark = pytest.mark.needs("bwrap")

AMOUNT = """def parse_amount(text):
    whole, _, cents = text.partition(".")
    sign = -1 if whole.startswith("-") else 1
    return int(whole) * 100 + sign * int(cents or 0)
"""
AMOUNT_TESTS = """from shop import parse_amount


def test_cents():
    assert parse_amount("4.50") == 450
"""
COMMAS = '\n\ndef test_commas():\n    assert parse_amount("1,200") == 120000\n'


async def judge(folder, source, tests, new_source, more_tests="", sandbox=True, **project):
    files = {"shop.py": source, "test_shop.py": tests}
    bench = await Bench.open(folder, files, hunk_seconds=240, sandbox=sandbox, **project)
    return await bench.judge({"shop.py": new_source, "test_shop.py": tests + more_tests})


def changes(judgement):
    return [(each.call, each.before, each.after) for each in judgement.differences]


async def test_a_fix_that_also_changes_another_result_shows_both(tmp_path):
    hasty = AMOUNT.replace("text.partition", 'text.replace(",", "").lstrip("-").partition')
    judgement = await judge(tmp_path, AMOUNT, AMOUNT_TESTS, hasty, COMMAS)
    unshown, shown = judgement.differences
    assert (unshown.call, unshown.before, unshown.after) == ("parse_amount('-4.50')", "-450", "450")
    assert (shown.call, shown.after, shown.intended) == ("parse_amount('1,200')", "120000", True)
    assert not unshown.intended
    assert (judgement.decision, kinds(judgement)) == (Decision.NEEDS_HUMAN, {"behaviour_changed"})
    assert describe_exercise(judgement)["Behaviour"].split("\n") == [
        f"{judgement.inputs_compared} inputs compared",
        "parse_amount('-4.50')   -450 → 450   no test shows this",
        "parse_amount('1,200')   ValueError → 120000   shown by test_commas",
    ]


async def test_a_fix_that_differs_only_as_its_test_shows_is_accepted(tmp_path):
    fixed = AMOUNT.replace("text.partition", 'text.replace(",", "").partition')
    judgement = await judge(tmp_path, AMOUNT, AMOUNT_TESTS, fixed, COMMAS)
    assert [each.intended for each in judgement.differences] == [True]
    assert judgement.decision is Decision.ACCEPTED


async def test_a_covered_refactor_passes_only_if_it_behaves_alike(tmp_path):
    old = "def half(number):\n    return number // 2\n"
    tests = "from shop import half\n\n\ndef test_half():\n    assert half(10) == 5\n"
    files = {"shop.py": old, "test_shop.py": tests}
    bench = await Bench.open(tmp_path, files, hunk_seconds=240, sandbox=True)
    same = await bench.judge({"shop.py": old.replace("//", "* 2 // 2 //")}, expect=None)
    other = await bench.judge({"shop.py": old.replace("number //", "abs(number) //")}, expect=None)
    assert (same.decision, same.differences) == (Decision.ACCEPTED, ())
    assert (other.decision, changes(other)) == (Decision.NEEDS_HUMAN, [("half(-1)", "-1", "0")])
    assert any("as a refactor: old and new behave differently" in f.message for f in other.findings)


async def test_without_the_sandbox_nothing_is_varied(tmp_path):
    hasty = AMOUNT.replace("text.partition", 'text.replace(",", "").lstrip("-").partition')
    judgement = await judge(tmp_path, AMOUNT, AMOUNT_TESTS, hasty, COMMAS, sandbox=False)
    assert judgement.differences is None
    assert "behaviour: varied calls run only in the sandbox" in judgement.unmeasured
    assert judgement.decision is Decision.ACCEPTED


CART = """class Cart:
    def __init__(self):
        self.count = 0

    def add(self, count):
        self.count += count


def evens(limit):
    yield from range(0, limit, 2)


async def half(number):
    return number // 2
"""
CART_TESTS = """import asyncio
import pytest
from shop import Cart, evens, half


@pytest.fixture
def cart():
    return Cart()


@pytest.mark.parametrize("count", [2])
def test_add(cart, count):
    cart.add(count)
    assert cart.count == 2


def test_evens():
    assert list(evens(4)) == [0, 2]


def test_half():
    async def main():
        assert await half(4) == 2

    asyncio.run(main())
"""


async def test_methods_generators_and_coroutines_are_compared(tmp_path):
    new = CART.replace("+= count", "+= abs(count)").replace("0, limit, 2", "0, limit // 2 * 2, 2")
    new = new.replace("number // 2", "int(number / 2)")
    judgement = await judge(tmp_path, CART, CART_TESTS, new)
    assert sorted(changes(judgement)) == [
        ("await half(-1)", "-1", "0"),
        ("cart.add(-1); cart.count", "-1", "1"),
        ("list(evens(1))", "[0]", "[]"),
    ]


async def test_a_result_that_is_kept_too_long_is_seen(tmp_path):
    old = (
        CART.partition("\n\ndef evens")[0]
        + "\n    def price(self):\n        return self.count * 3\n"
    )
    new = old.replace("return self.count * 3", "return vars(self).setdefault('_p', self.count * 3)")
    tests = CART_TESTS.partition("\n\n@pytest.mark")[0].replace(", evens, half", "")
    tests += "\n\ndef test_price(cart):\n    cart.add(2)\n    assert cart.price() == 6\n"
    judgement = await judge(tmp_path, old, tests, new)
    assert changes(judgement) == [("cart.price(); cart.add(2); cart.price()", "6", "0")]


async def test_the_limits_in_a_table_that_the_change_reads_are_tried(tmp_path):
    old = "TIERS = [370, 830]\n\n\ndef tier(n):\n    return sum(n >= each for each in TIERS)\n"
    tests = "from shop import tier\n\n\ndef test_tier():\n    assert tier(500) == 1\n"
    judgement = await judge(tmp_path, old, tests, old.replace(">=", ">"))
    assert changes(judgement) == [("tier(370)", "1", "0")]


SHELF = """class Shelf:
    def __init__(self):
        self._items = {}

    def __setitem__(self, name, count):
        self._items[name] = count

    def __contains__(self, name):
        return name in self._items

    def stock(self):
        self._items["tea"] = 1

    @property
    def size(self):
        return len(self._items)


def label(shelf, loud=False):
    return "SHELF" if loud else "shelf"


numbers = []


def ticket(step):
    numbers.append(step)
    return sum(numbers)
"""
SHELF_TESTS = """from shop import Shelf, label, ticket


def test_size():
    shelf = Shelf()
    shelf.stock()
    assert shelf.size == 1


def test_label():
    assert label(Shelf()) == "shelf"


def test_ticket():
    assert ticket(2) == 2


def test_keys():
    shelf = Shelf()
    shelf["tea"] = 1
    assert "tea" in shelf
"""


async def test_options_steps_operators_and_kept_state_are_varied_beside_a_new_name(tmp_path):
    new = SHELF.replace("len(self._items)", "len(self._items) or 1").replace('"SHELF"', '"Shelf"')
    new = new.replace("[name] = count", "[name.lower()] = count").replace(
        "(step)\n", "(abs(step))\n"
    )
    more = "\n\nfrom shop import fresh\n\n\ndef test_fresh():\n    assert fresh(1) == 2\n"
    new += "\n\ndef fresh(number):\n    return number + 1\n"
    found = changes(await judge(tmp_path, SHELF, SHELF_TESTS, new, more))
    assert set(found) >= {
        ("label(Shelf(), loud=True)", "'SHELF'", "'Shelf'"),
        ("Shelf().size", "0", "1"),
        ("ticket(-1)", "-1", "1"),
        ("""shelf['TEA'] for shelf["tea"]; 'tea' in shelf""", "False", "True"),
    }


HIDDEN = """from dataclasses import dataclass


class Item:
    __slots__ = ("price",)

    def __init__(self, price):
        self.price = price


@dataclass
class Order:
    total: int


def items(number):
    return [Item(number // 2)]


def notify(mailer, number):
    mailer.send(number // 2)


def pair(number):
    yield from (1, number // 2)


def share(order):
    return (number := order.total) and number // 2
"""
HIDDEN_TESTS = """from unittest.mock import Mock
from shop import Order, items, notify, pair, share

ORDER = Order(8)


def test_items():
    assert sum(item.price == 4 for item in items(8)) == 1


def test_notify():
    mailer = Mock()
    notify(mailer, 8)
    mailer.send.assert_called_once_with(4)


def test_pair():
    assert pair and [each for each in pair(8)] == [1, 4]


def test_share():
    assert share(ORDER) == 4
"""


async def test_a_change_does_not_hide_in_an_inner_object_a_mock_or_a_field(tmp_path):
    new = HIDDEN.replace("number // 2", "int(number / 2)")
    judgement = await judge(tmp_path, HIDDEN, HIDDEN_TESTS, new)
    calls = {call for call, _, _ in changes(judgement)}
    assert calls == {
        "items(-1); result[0].price",
        "notify(mailer, -1); mailer.send.mock_calls",
        "[each for each in pair(-1)]",
        "share(dataclasses.replace(ORDER, total=-1))",
    }
    told = "".join(each.message + each.evidence for each in judgement.findings)
    assert all(call in told for call in calls)


@pytest.mark.parametrize(
    ("new", "argument", "why"),
    [
        ("list(set(words))", "['a', 'a']", "only the new source leaves unique(["),
        ("sorted(set(words or os.abort()))", "['a', 'a']", "1 input(s) ended on one side only"),
        ("sorted({*words})", "WORDS", "the varied inputs did not run every changed function"),
    ],
)
async def test_a_refactor_that_was_not_seen_to_be_alike_does_not_pass(tmp_path, new, argument, why):
    old = "import os\n\n\ndef unique(words):\n    return sorted(set(words))\n"
    tests = "from shop import unique\n\nWORDS = frozenset('a')\n\n\ndef test_unique():\n"
    tests += f"    assert unique({argument}) == ['a']\n"
    files = {"shop.py": old, "test_shop.py": tests}
    bench = await Bench.open(tmp_path, files, hunk_seconds=240, sandbox=True)
    edited = old.replace("sorted(set(words))", new)
    judgement = await bench.judge({"shop.py": edited}, expect=None)
    assert judgement.decision is Decision.NEEDS_HUMAN
    assert why in " ".join([*judgement.unmeasured, *(f.message for f in judgement.findings)])


async def test_a_proof_of_a_new_yes_does_not_show_a_new_no(tmp_path):
    old = "def is_code(text):\n    return text.isalpha()\n"
    tests = "from shop import is_code\n\n\ndef test_word():\n    assert is_code('ab')\n"
    new = old.replace("isalpha()", "isalnum() and len(text) < 64")
    more = "\n\ndef test_digit():\n    assert is_code('a1')\n"
    unshown, shown = (await judge(tmp_path, old, tests, new, more)).differences
    assert (unshown.before, unshown.after, unshown.intended) == ("True", "False", False)
    assert (shown.call, shown.intended) == ("is_code('a1')", True)


async def test_an_error_from_a_library_is_no_refusal_by_the_project(tmp_path):
    old = """from fractions import Fraction


def share(text):
    Fraction(text or 0)
    return text + "!" * 1600 + str(len(text))
"""
    tests = "from shop import share\n\n\ndef test_half():\n    assert share('1/2')[0] == '1'\n"
    new = old.replace("Fraction(text or 0)", "pass").replace("len(text)", "len(text) + 1")
    more = "\n\ndef test_end():\n    assert share('1')[-1] == '2'\n"
    judgement = await judge(tmp_path, old, tests, new, more)
    assert judgement.decision is Decision.ACCEPTED
    assert {before for _, before, _ in changes(judgement)} >= {"ValueError", "a long value"}


def test_a_file_that_alone_runs_a_line_is_varied_before_larger_ones():
    def case(file, number):
        name = f"test_{number}"
        return Case(id=f"{file}::{name}", file=file, name=name, status=Status.PASSED)

    common = [case(f"test_{letter}.py", number) for letter in "abcde" for number in range(9)]
    rare = case("test_z.py", 0)
    chosen = choose_tests([], [*common, rare], [{each.id for each in common}, {rare.id}])
    assert chosen[0] == rare


async def test_two_candidates_are_compared_with_each_other(tmp_path):
    files = {"shop.py": AMOUNT, "test_shop.py": AMOUNT_TESTS}
    bench = await Bench.open(tmp_path, files, hunk_seconds=240, sandbox=True)
    fixed = AMOUNT.replace("text.partition", 'text.replace(",", "").partition')
    hasty = fixed.replace("sign * ", "")
    first = await bench.commit({"shop.py": fixed, "test_shop.py": AMOUNT_TESTS + COMMAS})
    second = await bench.commit({"shop.py": hasty, "test_shop.py": AMOUNT_TESTS + COMMAS})
    (found,) = await bench.gate.disagreements(first, second, bench.base)
    assert (found.call, found.before, found.after) == ("parse_amount('-4.50')", "-450", "-350")


async def test_unittest_is_varied_too(tmp_path):
    tests = """import unittest
from shop import total


class Totals(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(round(total([1, 2])), 3)
        self.assertRaises(TypeError, total, None)
"""
    # The old result is left to chance, and still its loss is a difference.
    old = "import random\ndef total(prices):\n    return sum(prices) + random.random() / 1e9\n"
    new = old.replace("1e9", "1e9 if len(prices) else 0")
    check = f"{PYTEST.partition(' -m ')[0]} -m unittest"
    judgement = await judge(tmp_path, old, tests, new, check=check)
    ((call, before, after),) = changes(judgement)
    assert (call, before[:3], after) == ("total(iter([1, 2]))", "3.0", "TypeError")


async def test_chance_clocks_addresses_and_set_order_make_no_difference(tmp_path):
    old = """import collections, os, random, time

Tags = collections.namedtuple("Tags", "numbers")


def tags(number):
    return Tags(set([number, 8]))


def double(number):
    return number * 2


def stamp(word):
    return [len(word), time.time(), random.random(), id([]), list({word, "a", "b", "c"})]


def toss(number):
    return os.urandom(1)[0] % 2 + number
"""
    tests = """from shop import double, stamp, tags, toss


def test_all():
    assert stamp("x")[0] == 1
    assert toss(5) in (5, 6)
    assert double(2) == 4
    assert tags(0) == ({0, 8},)
"""
    new = old.replace("number * 2", "number + number").replace('"a", "b"', '"b", "a"')
    new = new.replace("[number, 8]", "[8, number]")
    judgement = await judge(tmp_path, old, tests, new.replace("% 2 +", "// 128 +"))
    assert judgement.differences == ()
    assert describe_exercise(judgement)["Behaviour"].startswith("no difference in ")


async def test_a_call_that_hangs_exits_writes_or_eats_memory_is_stopped(tmp_path):
    old = "import os\n\n\ndef act(number):\n    return 1\n"
    new = """import os


def act(number):
    while number == 0:
        number = 0
    if number == 6:
        os._exit(3)
    if number == 4:
        open("shop.py", "w").close()
    if number == 1:
        os.read(os.pipe()[0], 1)
    if number == -5:
        return len(bytearray(2**32))
    return 1
"""
    tests = "from shop import act\n\n\ndef test_act():\n    assert act(5) == 1\n"
    judgement = await judge(tmp_path, old, tests, new)
    assert sorted(changes(judgement)) == [
        ("act(-5)", "1", "MemoryError"),
        ("act(0)", "1", "does not finish"),
        ("act(1)", "1", "does not finish"),
        ("act(4)", "1", "writes a file"),
        ("act(6)", "1", "SystemExit"),
    ]
