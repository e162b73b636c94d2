"""A change that breaks callers is named, and one that only moves or adds is not."""

from dataclasses import replace

import pytest

from orchestrator.gate.rules.ride_along.public_api import check_api
from tests.gate.bench import Bench, kinds, patch_of


class Store(dict):
    async def files(self, rev):
        return [path for path, text in self[rev].items() if text is not None]

    async def read_many(self, rev, paths, limit=None):
        return {path: self[rev][path].encode() for path in paths}


async def facts(before, after):
    store = Store(base=before, candidate=before | after)
    return " ".join(each.message for each in await check_api(store, patch_of(before, after)))


CLASS = "class A:\n    def f(self): ...\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "fact"),
    [
        ("m.py", "def f(a): ...", "def g(a): ...", "`f` is gone"),
        ("m.py", "def f(a, b=1): ...", "def f(a, b=2): ...", "default 2 for `b`, which was 1"),
        ("m.py", "def f(a, b): ...", "def f(b, a): ...", "`a` at another position"),
        ("m.py", "def f(a): ...", "def f(b): ...", "no longer takes `a`"),
        ("m.py", "def f(a): ...", "def f(a, *, b): ...", "now requires `b`"),
        ("m.py", "def f(a): ...", "async def f(a): ...", "is now async"),
        ("m.py", CLASS + "    def __len__(self): ...", CLASS, "`A.__len__` is gone"),
        ("m.py", "__all__ = ['f']\ndef f(): ...", "__all__ = []\ndef f(): ...", "no longer public"),
        ("m.py", "def f(a): ...", "def f(a: int, b=1): ...", ""),
        ("m.py", "def f(a=5): ...", "N = 5\ndef f(a=N): ...", ""),
        ("m.py", "def f(a): ...", "def g(a): ...\nf = g", ""),
        ("m.py", "import os\ndef _f(a): ...", "", ""),
        ("m.py", CLASS, CLASS.replace("A", "B") + "class A(B): ...", ""),
        ("p/__init__.py", "from .m import f", "", "`f` is gone"),
        ("p/q/__init__.py", "from ..m import f", "", ""),
        ("m.ts", "export function f() {}", "function f() {}", "no longer public"),
        ("m.ts", "export const f = (a = 1) => a", "export const f = (a = 2) => a", "default 2"),
        ("m.ts", "export function f(a?: T) {}", "export function f(a: T) {}", "now requires `a`"),
        ("m.ts", "export interface A { b: T }", "export interface A {}", "`A.b` is gone"),
        ("m.ts", "export function f(a: T) {}", "export function f(b: T, c?: T) {}", ""),
        ("m.js", "module.exports = { f, g }", "module.exports = { f }", "`g` is gone"),
        ("m.js", "exports.f = ({ a = 1 }) => a", "exports.f = ({ a = 0 }) => a", "default 0"),
        ("m.js", "exports.f = function (a) {}", "function f(a) {}\nmodule.exports = { f }", ""),
        ("m.go", "package m\nfunc F(a int) {}", "package m\nfunc F(a, b int) {}", "(int, int)"),
        ("m.go", "package m\nfunc (t *T) String() {}", "package m", "`T.String` is gone"),
        ("m.go", "package m\nfunc F(a int) {}", "package m\nfunc F(b int, o ...O) {}", ""),
        (
            "m.go",
            "package m\ntype C struct { Db struct { Url string } }",
            "package m\ntype Db struct { Url string }\ntype C struct { Db Db }",
            "",
        ),
        ("m.go", "package main\nfunc F() {}", "package main", ""),
        ("src/lib.rs", "pub fn f() {}", "pub(crate) fn f() {}", "no longer public"),
        ("src/lib.rs", "#[derive(Clone)]\npub struct A;", "pub struct A;", "impl Clone` is gone"),
        ("src/main.rs", "pub fn f() {}", "", ""),
        ("A.java", "public class A { public void f(int a) {} }", "public class A {}", "f(int)"),
        ("A.java", "public class A { private void f() {} }", "public class A {}", ""),
        ("m.rb", "class A\ndef f; end\nend", "class A\nprivate\ndef f; end\nend", "no longer"),
        ("m.rb", "def f; end", "def f; end\ndef self.f(a); end", ""),
        ("m.py", "def f(a=u''): ...", "def f(a=''): ...", ""),
        ("m.rb", "def f(a: 1); end", "def f(a: 2); end", "default 2"),
        ("m.h", "int f(int a);", "int f(long a);", "now takes (long)"),
        ("m.h", "int f(char *a);", "int f(const char *b);", ""),
    ],
)
async def test_a_definition_is_compared_as_its_callers_see_it(path, old, new, fact):
    found = await facts({path: old + "\n"}, {path: new + "\n"})
    assert fact in found if fact else found == ""


async def test_a_name_is_followed_to_the_file_that_it_moved_to():
    before, moved = {"p/m.py": "def f(a=1): ...\n"}, {"p/m.py": "from .n import f\n"}
    assert await facts(before, moved | {"p/n.py": "def f(a=1): ...\n"}) == ""
    assert "default 2" in await facts(before, moved | {"p/n.py": "def f(a=2): ...\n"})
    go = "package m\nfunc F() {}\n"
    assert await facts({"a.go": go}, {"a.go": "package m\n", "b.go": go}) == ""


async def test_a_hidden_module_counts_only_for_what_the_package_passes_on():
    python = {"p/__init__.py": "from ._m import f\n", "p/_m.py": "def f(a): ...\ndef g(): ...\n"}
    assert await facts(python, {"p/_m.py": "def f(a): ...\n"}) == ""
    assert "`f` no longer takes" in await facts(python, {"p/_m.py": "def f(): ...\n"})
    script = {
        "package.json": '{"main": "dist/index.js"}',
        "src/index.ts": "export { f } from './m.js'\n",
        "src/m.ts": "export function f(a) {}\nexport function g() {}\n",
    }
    assert await facts(script, {"src/m.ts": "export function f(a) {}\n"}) == ""
    assert "`f` no longer takes" in await facts(script, {"src/m.ts": "export function f() {}\n"})


async def test_the_gate_follows_a_name_through_files_that_did_not_change(tmp_path):
    files = {"p/__init__.py": "from ._m import f\n", "p/_m.py": "def f(a=1): ...\n"}
    bench = await Bench.open(tmp_path, files)
    candidate = await bench.commit({"p/_m.py": "def f(a=2): ...\n"})
    assert kinds(await bench.gate.inspect(bench.base, candidate)) == {"api_changed"}


@pytest.mark.parametrize(("package", "gone"), [("from .sub.m import f\n", 0), ("\n", 1)])
async def test_a_module_may_move_if_its_package_still_exports_its_names(package, gone):
    code = "def f(a): ...\n"
    patch = patch_of({"p/sub/m.py": code}, {"p/sub/m.py": code})
    moved = replace(patch, files=(replace(patch.files[0], old_path="p/m.py"),))
    store = Store(base={"p/m.py": code}, candidate={"p/__init__.py": package, "p/sub/m.py": code})
    assert len(await check_api(store, moved)) == gone
