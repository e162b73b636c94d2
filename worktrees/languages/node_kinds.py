"""Each grammar has its own words for the constructs that languages share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Kinds = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class NodeKinds:
    """The defaults are the words that most grammars use."""

    strings: Kinds
    numbers: Kinds
    functions: Kinds
    blocks: Kinds
    """Nodes that only hold statements."""
    chains: Mapping[str, tuple[str, str]]
    """For calls, members and subscripts: the fields of what comes before, and of the name."""
    assignments: Mapping[str, tuple[str, str]]
    """The fields of the target and of the value."""
    fragments: Kinds = ()
    """The fixed parts of a string that has code in it."""
    interpolations: Kinds = ()
    verbatim: Kinds = ()
    """Nodes other than strings in which white space counts."""
    names: Kinds = ("identifier",)
    calls: Kinds = ("call_expression",)
    operations: Kinds = ("binary_expression",)
    signs: Kinds = ("unary_expression",)
    wrappers: Kinds = ("parenthesized_expression", "expression_statement")
    """Nodes that mean what their only part means."""
    conditionals: Kinds = ("if_statement",)
    ternaries: Kinds = ("ternary_expression",)
    cases: Kinds = ()
    returns: Kinds = ("return_statement",)
    raises: Kinds = ("throw_statement",)
    sequences: Kinds = ()
    tables: Kinds = ()
    """Their parts have the fields `key` and `value`."""
    comma_lists: Kinds = ()
    """Nodes in which a comma before the closing bracket means nothing."""
    equality_methods: Mapping[str, str] = field(default_factory=dict)
    """Their names, with the result that says "equal"."""
    gives_last_value: bool = False
    """A block's last expression is its result."""
