import pytest

from agents.knowledge.base_files import BaseFiles
from agents.knowledge.repo_map import MAX_CHARACTERS, draw_map
from tests.repos import Repo
from worktrees.git.mirror import Mirror

SHOP = {
    "README.md": "A shop.",
    "shop/cart.py": "from shop import money\nclass Cart:\n    def apply_coupon(self): ...\n",
    "shop/mail.py": "from shop import money\ndef send(): ...\ndef _quote(): ...\n",
    "shop/money.py": "\ufeffdef round_cents(x):\r\n    return x\r\n",
    "tests/test_cart.py": "def test_it():\n    Cart().apply_coupon()\n",
    "vendor/coupon.py": "def apply_coupon(): ...\n",
}


@pytest.fixture
def commit(tmp_path, home):
    async def commit(files):
        repo = Repo(tmp_path / "mapped", files)
        mirror = await Mirror.open(str(repo.path), home)
        return await BaseFiles.list(mirror, await mirror.resolve(None))

    return commit


def ranking(text):
    return text.partition("first:\n")[2].splitlines()


async def test_the_issue_decides_what_comes_first_and_importance_settles_the_rest(commit):
    files = await commit(SHOP)

    by_symbol = await draw_map(files, "`apply_coupon` takes the discount off twice.")
    by_trace = await draw_map(files, 'File "/srv/shop/mail.py", line 2: KeyError')
    by_nothing = await draw_map(files, "")

    assert ranking(by_symbol)[0] == "shop/cart.py: apply_coupon, Cart"
    assert "vendor/coupon.py" not in by_symbol
    assert ranking(by_trace)[0] == "shop/mail.py: send"
    assert ranking(by_nothing)[0] == "shop/money.py: round_cents"
    assert "shop/ (3), tests/ (1), vendor/ (1)\nRoot files: README.md" in by_nothing


async def test_symbols_are_found_in_other_languages(commit):
    files = await commit(
        {
            "a.go": "type Box struct {}\nfunc (b *Box) Open() {}\n",
            "b.rs": "pub(crate) async fn fetch() {}\npub enum Kind {}\n",
            "c.ts": "export default class View {}\nexport const limit = 1\n",
        }
    )

    assert ranking(await draw_map(files, "")) == [
        "a.go: Box, Open",
        "b.rs: fetch, Kind",
        "c.ts: View, limit",
    ]


async def test_a_large_repository_gets_a_short_map_that_still_finds_the_file(commit):
    body = "".join(f"def a_rather_long_function_name_{n}(): ...\n" for n in range(30))
    many = {f"package{n % 40}/module{n}.py": body for n in range(700)}
    odd = {"line\nbreak.py": body, "blob.py": b"\xff\0"}
    files = await commit(many | odd | {"z/deep/down/invoice.py": "def total(): ...\n"})

    text = await draw_map(files, "Invoice totals are wrong. " * 2000)

    assert len(text) <= MAX_CHARACTERS
    assert ranking(text)[0] == "z/deep/down/invoice.py: total"
    assert "break.py" not in text
