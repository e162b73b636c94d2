"""`RubyFile` reads Ruby, with tests as RSpec and minitest declare them."""

import re
from collections.abc import Iterable, Iterator, Sequence

import tree_sitter_ruby
from tree_sitter import Node

from worktrees.languages.node_kinds import NodeKinds
from worktrees.languages.nodes import field, find, kind, line, parts, text
from worktrees.languages.parsed import ParsedFile, unquote, within
from worktrees.languages.values import DeclaredTest, ImportedName, Piece, Readers, Symbol

_TEST = re.compile(r"[xf]?(it|specify|example|scenario)|its|test|should")
_GROUP = re.compile(r"[xf]?(describe|context|feature)|shared_examples(_for)?")
_ASSERTION = re.compile(r"(assert|refute|must_|wont_|should)\w*|flunk|to|not_to|to_not")
_HEREDOC = re.compile(rb"""<<[-~]?(\w+|"[^"]*"|'[^']*'|`[^`]*`)""")


class RubyFile(ParsedFile):
    language = "ruby"
    grammar = staticmethod(tree_sitter_ruby.language)
    directives = re.compile(
        r"(?i)coding\s*[:=]|frozen.string.literal|warn.indent|shareable.constant.value|:nocov:"
    )
    kinds = NodeKinds(
        strings=("string", "heredoc_body", "regex", "subshell", "bare_string"),
        numbers=("integer", "float"),
        fragments=("string_content", "heredoc_content"),
        interpolations=("interpolation",),
        verbatim=("string_array", "symbol_array", "delimited_symbol"),
        names=("identifier", "constant"),
        functions=("method", "singleton_method", "lambda"),
        blocks=("body_statement", "block_body", "then"),
        chains={
            "call": ("receiver", "method"),
            "scope_resolution": ("scope", "name"),
            "element_reference": ("object", ""),
        },
        assignments={"assignment": ("left", "right")},
        calls=("call",),
        operations=("binary",),
        signs=("unary",),
        wrappers=("parenthesized_statements", "argument_list"),
        conditionals=("if", "elsif", "if_modifier"),
        ternaries=("conditional",),
        cases=("when",),
        returns=("return",),
        sequences=("array",),
        tables=("hash",),
        comma_lists=("array", "hash", "argument_list"),
        equality_methods={"==": "true", "eql?": "true"},
        gives_last_value=True,
    )

    @staticmethod
    def may_overrun(data: bytes) -> bool:
        """The open heredocs and strings share 1,024 bytes, and a name's length has one."""
        sizes = [len(name) + 4 for name in _HEREDOC.findall(data)]
        return bool(sizes) and (max(sizes) > 250 or sum(sizes) + 5 * data.count(b"#{") > 900)

    def declares(self, node: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
        name = text(field(node, "name"))
        if node.type in ("class", "module"):
            yield Symbol(name, owner, node, (node,), "type")
            yield from ((each, within(owner, name)) for each in parts(field(node, "body")))
        elif node.type == "singleton_class":
            yield from ((each, owner) for each in parts(field(node, "body")))
        elif node.type in ("method", "singleton_method"):
            yield Symbol(name, owner, node, (node,), "function")
        elif node.type == "assignment" and kind(field(node, "left")) == "constant":
            yield Symbol(text(field(node, "left")), owner, node, (node,), "value")
        elif node.type == "call":  # as in `private def name`
            yield from ((each, owner) for each in self.arguments(node) if each.type == "method")

    def find_imports(self) -> Iterable[ImportedName]:
        for call in self.find("call"):
            if self.dotted(call) in ("require", "require_relative") and self.arguments(call):
                yield ImportedName(unquote(text(self.arguments(call)[0])), "", call)

    def find_tests(self) -> Iterable[DeclaredTest]:
        pending = [(self.root, "")]
        while pending:
            node, owner = pending.pop()
            block = field(node, "block") if node.type == "call" else None
            called = text(field(node, "method")) if block else ""
            titles = self.arguments(node)[:1] if block else [field(node, "name")]
            name = "".join(unquote(text(title)) for title in titles)
            if _TEST.fullmatch(called) or (node.type == "method" and name.startswith("test_")):
                body = field(block or node, "body")
                calls = find(body, "call")
                checks = (c for c in calls if _ASSERTION.fullmatch(text(field(c, "method"))))
                # Reports put the names of its groups, or a number, before a test's own.
                yield DeclaredTest(name, owner, node, (node,), body, tuple(checks), False)
                continue
            if _GROUP.fullmatch(called) or node.type in ("class", "module"):
                owner = within(owner, name)
            pending += ((child, owner) for child in reversed(node.named_children))

    def branches(self, node: Node) -> tuple[Node | None, Node | None, Node | None]:
        condition, consequence, alternative = super().branches(node)
        return condition, consequence or field(node, "body"), alternative

    def case(self, node: Node) -> tuple[list[Node], list[Node]]:
        patterns = [each for each in parts(node) if each.type == "pattern"]
        return patterns, node.children_by_field_name("body")

    def essence(self, node: Node, readers: Readers | None) -> Sequence[Piece] | None:
        if node.type == "comment" and node.start_byte == 0 and text(node).startswith("#!"):
            return [text(node)]
        if node.type == "comment" and self.directives.search(text(node)):
            return [f"{min(line(node), 3) if 'coding' in text(node) else ''}{text(node)}"]
        if node.type == "string" and re.fullmatch(r"""(["'])[^\\#]*\1""", text(node)):
            return [f"={text(node)[1:-1]}"]
        return None

    def break_matters(self, parent: Node, before: Node, after: Node) -> bool:
        """Ruby ends a statement at a line break wherever it can, and the grammar reads on."""
        joins = ("binary", "assignment", "operator_assignment", "conditional", "range", "pair")
        return (parent.type in joins or parent.type.endswith("_modifier")) and not after.is_named
