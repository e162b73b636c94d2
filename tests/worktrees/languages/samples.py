"""A short program in each language. Whatever does not run stands between « and »."""

SAMPLES = {
    "a.py": '''#!/usr/bin/env python
«"""Prices."""»
import os
from decimal import Decimal as D
type Cents = int
RATES = {"eu": 0.2, 'us': -1«,»}  «# by region»

@dataclass(frozen=True)
class Row:
    «"""One row."""»
    amount: Cents = 0
    def total(self, *rest«: int», n«: int» = 2, **more) «-> str»:
        if self.amount >= n and not rest:  # pragma: no cover
            return f"{self.amount!r:>{n}} due\\n" + os.sep
        elif rest[1:] in ((1,), [2]):
            raise ValueError(b"no", r"\\t")
        for key, value in more.items():
            n += (value - 1) * D(key) ** 2
        with open(n) as file:
            yield lambda x: [y for y in file if y is x]

@route("/a")
def page(limit: int = 3):
    "Shown"
    match limit:
        case 1 | 2:
            return RATES[limit,]
''',
    "a.jsx": """/** @jsx h */
import h, { useState as use } from "preact"«;»
«// Shows a link.»
export default async function Link({ to, ...rest }, n = 0x10) {
  const [a, , b] = use(`x ${to} y`)«;» «/* state */»
  for (let i = 0; i < n; i++) if (!/^a+$/g.test(a)) continue«;»
  switch (b?.kind) { case 'x': throw new Error("bad")«;» default: n -= 1 }
  return <a href="https://a.b/c" {...rest}>see https://a.b/c {(await n + 1) * 2}</a>«;»
}
class Box extends Base { static #n = 1«;» get n() { return Box.#n ?? null } }
""",
    "a.ts": """/// <reference types="node" />
import { Base } from "./base"«;»
«/** A box. */»
export enum Kind { A = 1, B«,» }
export class Box<T> extends Base {
  constructor(private readonly items: T[], public n = 2) { super()«;» }
  first(strict?: boolean) { return strict ? this.items[0] : (this.n - 1) * 3 }
}
export const make = (kind: Kind) => new Box([kind], -1)«;»
""",
    "a.tsx": """«// A title.»
export const Title = (props: Props) => <h1 id='t'>{props.n > 1 && <b>a // b</b>} c</h1>«;»
""",
    "a.go": """//go:build linux

«// Package a adds.»
package a

import ("fmt"«;» _ "embed")

//go:embed words.txt
var words string

type Row struct { Name string `json:"name"` }

func (r *Row) Sum(xs ...int) (total int, err error) {
	for i := 0; i < len(xs); i++ { total += (xs[i] + 1) * 2 } «/* twice */»
	defer func() { ch <- 'x' }()
	if total == 3 { return 0, fmt.Errorf("bad %d\\n", total) }
	return total, nil
}
""",
    "a.rs": """«//! Adds.»
use std::fmt::{self, Debug«,»};
#[derive(Debug, Clone)]
pub struct Row<'a> { name: &'a str«,» }
«/// Doubles.»
/// ```
/// assert_eq!(double(2), 4);
/// ```
pub fn double(x: i32) -> Option<(i32,)> {
    let mut y = (x + 1) * 2; «// twice»
    y -= vec![1, 2,].len() as i32;
    match y { 0 | 1 => None«,» n if n > 9 => panic!(r#"big"#)«,» _ => Some((y,)) }
}
macro_rules! twice { ($e:expr) => { $e * 2 }; }
""",
    "A.java": """package a.b;
import java.util.List;
«/** A box. */»
public final class A<T> extends B {
    private static final int[] SIZES = {1, 0x2«,»}; «// sizes»
    @Override public String name(List<T> items, char c) throws E {
        for (T item : items) { if (item == null || c != 'x') continue; }
        return items.isEmpty() ? "none\\n" : String.valueOf((SIZES[0] + 1) * 2.5);
    }
}
""",
    "a.rb": """# frozen_string_literal: true
require "json"
«# A box.»
class Box < Base
  SIZES = { small: 1, "big" => 2.5«,» }.freeze
  def total(items, n = 2, &block)
    return :none if items.empty? «# nothing»
    items.map { |item| (item + 1) * n }.each(&block)
    text = <<~TEXT
      due #{n} now
    TEXT
    raise Error, "bad #{text}" unless text =~ /a+/ || %w[a b].include?(@name)
  end
end
""",
    "a.c": """#include <stdio.h>
#define TWICE(x) ((x) * 2)
«/* Adds. */»
static const int sizes[] = {1, 0x2«,»};
#ifdef FAST
int sum(const struct row *r, int n) {
    int total = 0; «// so far»
    while (n-- > 0) total += (r->amount + 1) * TWICE(sizes[n]);
    if (total == 'x') printf("bad %d\\n", total);
    return -total;
}
#endif
""",
}
