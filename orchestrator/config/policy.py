"""This module reads and writes the `[policy]` table of `mergewright.toml`."""

import difflib
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from orchestrator.gate.kinds import MANUAL, Kind, Weight
from orchestrator.gate.policy import SETTINGS_FILE, is_floor
from worktrees.errors import ProjectError
from worktrees.project import PolicyRule
from worktrees.scope import matches

_SHAPE = 'Write `kind = "weight"` under [policy], or under [policy.paths."docs/**"].'
_EXAMPLE = f"""\
# The weight of a kind of finding: note, question, hold or veto. {MANUAL} lists the kinds.
# [policy]
# unproven = "note"
#
# [policy.paths."docs/**"]
# dependencies_changed = "note\""""


def read_policy(table: object) -> tuple[PolicyRule, ...]:
    """The rules for every path, then those for some, in the file's order."""
    everywhere = dict(_table("policy", table))
    by_glob = _table("policy.paths", everywhere.pop("paths", {}))
    rules = list(_rules("", everywhere))
    for glob, weights in by_glob.items():
        if not glob.strip() or glob.lstrip().startswith(("!", "#")) or "\\" in glob:
            raise _refused(
                f"{_heading(glob)} names no paths.", 'Use a glob with forward slashes: "docs/**".'
            )
        rules += _rules(glob, _table(f"policy.paths.{glob}", weights))
    return tuple(rules)


def policy_text(rules: Sequence[PolicyRule]) -> str:
    """The rules as TOML, or a commented example if there are none."""
    tables = (
        "\n".join([_heading(glob), *(f'{rule.kind} = "{rule.weight}"' for rule in group)])
        for glob, group in groupby(rules, lambda rule: rule.glob)
    )
    return "\n\n".join(tables) or _EXAMPLE


def _rules(glob: str, weights: dict[str, object]) -> Iterator[PolicyRule]:
    where = _heading(glob)
    for name, value in weights.items():
        if name not in set(Kind):
            raise _refused(
                f"{where} names `{name}`, which is no kind of finding.", _hint(name, value)
            )
        kind = Kind[name.upper()]
        if not isinstance(value, str) or value not in set(Weight):
            near = _nearest(str(value), Weight)
            raise _refused(
                f"{where} gives `{name}` the weight `{value}`, and there is no such weight.",
                (f"Did you mean `{near}`? " if near else "") + f"Use one of: {', '.join(Weight)}.",
            )
        if Weight(value).rank > kind.weight.rank:
            _require_lowerable(kind, glob)
        yield PolicyRule(glob=glob, kind=name, weight=value)


def _require_lowerable(kind: Kind, glob: str) -> None:
    """A wider glob may cover the settings file as well. The gate then keeps that one hold."""
    if is_floor(kind):
        what = "a veto" if kind.weight is Weight.VETO else "a hold for tests that could not run"
        raise _refused(
            f"{_heading(glob)} lowers `{kind}`, which is {what} and cannot be lowered.",
            "Remove that line.",
        )
    if is_floor(kind, SETTINGS_FILE) and SETTINGS_FILE in glob and matches([glob], SETTINGS_FILE):
        raise _refused(
            f"{_heading(glob)} lowers the hold on {SETTINGS_FILE} itself, which cannot be lowered.",
            "Remove that line.",
        )


def _hint(name: str, value: object) -> str:
    if isinstance(value, dict):
        return _SHAPE
    if near := _nearest(name, Kind):
        return f"Did you mean `{near}`?"
    return f"The kinds are in {MANUAL}. Any other setting belongs above [policy]."


def _nearest(name: str, names: Iterable[str]) -> str | None:
    close = difflib.get_close_matches(name.lower(), list(names), n=1, cutoff=0.6)
    return close[0] if close else None


def _table(name: str, value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise _refused(f"`{name}` is not a table.", _SHAPE)
    return value


def _heading(glob: str) -> str:
    return f"[policy.paths.{json.dumps(glob, ensure_ascii=False)}]" if glob else "[policy]"


def _refused(cause: str, remedy: str) -> ProjectError:
    return ProjectError(f"{SETTINGS_FILE}: {cause}", remedy)
