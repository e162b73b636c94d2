"""What counts as the same code, and above all what does not."""

import ast
import random
import re

import pytest

from tests.worktrees.languages.samples import SAMPLES
from worktrees.languages.parsing import parse
from worktrees.languages.running_form import running_form, runs_alike
from worktrees.languages.values import Readers

STRANGERS = ["other", "7", "+", "-", "!", "==", ".", "*", "not", "return", '"s"', "[", "}"]
KIN = dict(zip("+-*/<>&|!?.", "-+/*><|&~!,", strict=True))


def alike(path, old, new):
    before, after = parse(path, old), parse(path, new)
    assert not before.problem
    forms = (running_form(file, readers=Readers()) for file in (before, after))
    return not after.problem and runs_alike(*forms)


def plain(sample):
    return re.sub("[«»]", "", sample)


@pytest.mark.parametrize("path", SAMPLES)
def test_no_change_to_a_running_token_is_inert(path):
    """The tokens come from the sample's own marks, so the parser does not grade itself."""
    chance, old = random.Random(path), plain(SAMPLES[path])
    pieces = re.findall(r"«.*?»|\w+|\s+|.", SAMPLES[path])
    running = [n for n, piece in enumerate(pieces) if piece.strip() and piece[0] != "«"]
    compared, form = 0, running_form(parse(path, old), readers=Readers())
    for place in running:
        token, others = pieces[place], [*STRANGERS, *(pieces[n] for n in running)]
        other = chance.choice([each for each in others if each != token])
        # A chance edit seldom parses, and then shows nothing. A token's near kin mostly does.
        kin = f"{token}1" if token[0].isalnum() else KIN.get(token, "")
        for edit in dict.fromkeys(["", other, f"{token} {chance.choice(STRANGERS)}", kin]):
            new = plain("".join([*pieces[:place], edit, *pieces[place + 1 :]]))
            if not (after := parse(path, new)).problem:
                compared += 1
                same = runs_alike(form, running_form(after, readers=Readers()))
                assert not same, f"{token!r} became {edit!r}:\n{new}"
    assert compared > len(running) * 0.8


@pytest.mark.parametrize("path", SAMPLES)
def test_what_does_not_run_may_go(path):
    bare = re.sub(r"«(?!;» [_d]|;» get|,» [n_]).*?»", "", SAMPLES[path])
    assert alike(path, plain(SAMPLES[path]), plain(bare))


def test_white_space_is_layout_only_where_python_agrees():
    old = plain(SAMPLES["a.py"]).replace("type Cents", "Cents")
    old, chance, agreed = re.sub(r'""".*"""', "", old), random.Random(0), 0
    for _ in range(400):
        at, gap = chance.randrange(len(old)), chance.choice(["", " ", "\n", "\n    ", "\t", "\\\n"])
        new = old[:at] + gap + old[at + old[at].isspace() :]
        if alike("a.py", old, new):
            agreed += 1
            assert ast.dump(ast.parse(new)) == ast.dump(ast.parse(old)), new
    assert agreed > 40


FUNCTION = "def f(x):\n    return x\n"
DOCUMENTED = 'def f(x):\n    """Gives x."""\n    return x\n'
TYPED = "def f(x: int) -> int:\n    return x\n"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", FUNCTION, DOCUMENTED),
        ("a.py", FUNCTION, TYPED),
        ("a.py", FUNCTION, "from typing import Any\n" + TYPED.replace("int", "Any")),
        ("a.py", FUNCTION, "from __future__ import annotations\n" + TYPED.replace("int", "Row")),
        ("a.py", "import os, sys\nsys.exit()", "import sys\nsys.exit()"),
        ("a.py", "x = f('a\\'b', [1])", 'x = (\n  f(\n    "a\'" "b",\n    [1,],\n  )\n)'),
        ("a.py", "if x: a; b", "if (x):\n\ta\n\tb\n"),
        ("a.py", "# -*- coding: utf-8 -*-\nx = 1", "x = 1  # noqa: E501"),
        ("a.py", "from a import b, c", "from a import (\n    b,\n    c,\n)"),
        ("a.js", "f(a => 'it\\'s', [1])", '/** @param {A} a */\nf((a) => "it\'s", [1,],);'),
        ("a.jsx", "x = <p>a b</p>", "x = <p>\n  a\n  b\n  {/* c */}\n</p>"),
        ("a.ts", "function f(x) { return x }", "function f(x: number): number { return x; }"),
        ("a.ts", "function f(x: A[]) {}", "function f(x: readonly A[]) {}"),
        ("a.ts", "interface A { a: B[] }", "interface A { readonly a: readonly B[] }"),
        ("a.ts", "class A { a = 1 }", "class A { readonly a = 1 }"),
        ("a.ts", "export const a = 1", "export interface A { a: 1 }\nexport const a = 1"),
        ("a.ts", "let a = f()", "type A = 1 | 2\nlet a: A = f()"),
        ("a.ts", "type A = {a: 1, b: B | C}", "type A = {\n  a: 1;\n  b:\n | B\n | C;\n};"),
        ("a.go", 'package a\nvar x = f("a")', "package a\n\n// X.\nvar x = f(\n\t`a`,\n)\n"),
        ("a.rs", "/// Old.\nfn f() { g(1) }", "/// New.\nfn f() {\n    g(1,)\n}"),
        ("a.rb", "x = f('a')", '# Sets x.\nx = f(\n  "a",\n)'),
    ],
)
def test_layout_and_what_nothing_reads_is_inert(path, old, new):
    assert alike(path, old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "if a:\n  b\n  c", "if a:\n  b\nc"),
        ("a.py", "a\nb", "a\n  b"),
        ("a.py", "x = (a +\n b)", "x = a +\n b"),
        ("a.py", "def f():\n  pass", "def f():\n"),
        ("a.py", '"""a"""', '"\n""a"""'),
        ("a.py", "x = a[1]", "x = a[1,]"),
        ("a.py", "x = (1)", "x = (1,)"),
        ("a.py", "x = '\\n'", "x = r'\\n'"),
        ("a.py", "x = 'a'", "x = b'a'"),
        ("a.py", "x = '{a}'", "x = f'{a}'"),
        ("a.py", "#!/usr/bin/python3\nx", "\n#!/usr/bin/python3\nx"),
        ("a.py", "x = 'é'", "# coding: latin-1\nx = 'é'"),
        ("a.py", "# a\nx", "# a\rimport b\nx"),
        ("a.py", "# /// script\n# dependencies = []\n", "# /// script\n# dependencies = ['a']\n"),
        ("a.py", '"""\n>>> f()\n1\n"""', '"""\n>>> f()\n2\n"""'),
        ("a.py", '"Usage: a"\ndocopt(__doc__)', '"Usage: b"\ndocopt(__doc__)'),
        ("a.py", FUNCTION + "say(f.__doc__)", DOCUMENTED + "say(f.__doc__)"),
        ("a.py", "@click.command()\n" + FUNCTION, "@click.command()\n" + DOCUMENTED),
        ("a.py", "@g.register\n" + FUNCTION, "@g.register\n" + TYPED),
        ("a.py", FUNCTION + "run(f)", TYPED + "run(f)"),
        ("a.py", FUNCTION, TYPED.replace("int", "Missing")),
        ("a.py", FUNCTION, TYPED.replace("int", "print()")),
        ("a.py", "@dataclass\nclass A:\n  x = 1", "@dataclass\nclass A:\n  x: int = 1"),
        ("a.py", "class A(BaseModel):\n  x: int", "class A(BaseModel):\n  x: str"),
        ("a.py", "from math import pow\npow(1)", "from operator import pow\npow(1)"),
        ("a.py", "import plugin\nx", "x"),
        ("a/__init__.py", "from os import sep\n", ""),
        ("a.js", "function f() { return 1 }", "function f() { return\n1 }"),
        ("a.js", "function f() { return 1 }", "function f() { return /*\n*/ 1 }"),
        ("a.js", "a;\n[b].c()", "a\n[b].c()"),
        ("a.js", "a++\nb", "a\n++\nb"),
        ("a.js", "if (a) b()", "if (a); b()"),
        ("a.js", "f(() => ({ a: 1 }))", "f(() => { a: 1 })"),
        ("a.js", "x = [a,]", "x = [a,,]"),
        ("a.js", "x = f()", "x = /* @__PURE__ */ f()"),
        ("a.js", "x = `a b`", "x = `a  b`"),
        ("a.jsx", "x = <a>https://a.b/c</a>", "x = <a>https://a.b/d</a>"),
        ("a.jsx", "x = <p><a/> <b/></p>", "x = <p><a/>\n<b/></p>"),
        ("a.ts", "let x: number = f()", "let x: string = f()"),
        ("a.ts", "function f(x: readonly A[]) {}", "function f(x: A[]) {}"),
        ("a.ts", "type A = { readonly a: 1; b: 1 }", "type A = { a: 1; readonly b: 1 }"),
        ("a.ts", "class A { constructor(a: B) {} }", "class A { constructor(readonly a: B) {} }"),
        ("a.ts", "class A { a = 1 }", "class A { readonly\na = 1 }"),
        ("a.ts", "interface A { a: 1 }", "interface A { a?: 1 }"),
        ("a.ts", "interface A { a: 1 }\nf()", "f()"),
        ("a.ts", "var a = 1", "export interface A {}\nvar a = 1"),
        ("a.ts", "export const a = 1", "export enum A { B }\nexport const a = 1"),
        ("a.ts", "let x = f()", "type A = any\nlet x: A = f()"),
        ("a.ts", "let x = f()", "let x: any = f()"),
        ("a.ts", "class A { @d f(x) {} }", "class A { @d f(x: B) {} }"),
        ("a.ts", "f()", "// @ts-ignore\nf()"),
        ("a.go", "package a", "//go:build never\n\npackage a"),
        ("a.go", "package a\nvar x = a +\nb", "package a\nvar x = a\n+ b"),
        ("a.go", 'package a\n// int a;\nimport "C"', 'package a\n// int b;\nimport "C"'),
        ("a.go", "func Example() {\n// Output: 1\n}", "func Example() {\n// Output: 2\n}"),
        ("a.go", 'import "math/rand"\nvar x = rand.A', 'import "crypto/rand"\nvar x = rand.A'),
        ("a.rs", "/// A\n#[derive(Parser)]\nstruct A;", "/// B\n#[derive(Parser)]\nstruct A;"),
        ("a.rs", "///\n///     f(1);\nfn f() {}", "///\n///     f(2);\nfn f() {}"),
        ("a.rs", "m!(a);", "m!(a,);"),
        ("a.rs", "fn f() { a }", "fn f() { a; }"),
        ("A.java", "class A { // a\n}", "class A { // \\u000a int a;\n}"),
        ("a.rb", "x = 'a'", "# frozen_string_literal: true\nx = 'a'"),
        ("a.rb", "x = '#{a}'", 'x = "#{a}"'),
        ("a.rb", "x = a +\nb", "x = a\n+ b"),
        ("a.c", "#define A(x) x\n", "#define A (x) x\n"),
        ("a.c", "// a\nint a;\n", "// a \\\nint a;\n"),
    ],
)
def test_what_only_looks_like_layout_is_not_inert(path, old, new):
    assert not alike(path, old, new)
