"""This module knows in which direction each sort of checker setting is looser."""

import re
from collections.abc import Iterator

from orchestrator.gate.rules.ride_along.checker_settings import CheckerSettings

_EXCLUDES = re.compile(
    r"(extend-?)?(ignore|exclude|omit|disable|skip)s?(-?(patterns?|paths?|dirs|files|rules|lines"
    r"|also|error-codes?|tests))?|(extend-)?per-file-ignores|coveragepathignorepatterns|exclusions"
)
_SELECTS = re.compile(r"(extend-)?select|enable(-error-code)?|extends|checks")
_STRICT = re.compile(
    r"strict.*|disallow-.*|warn-.*|check-?(untyped-defs|js|coverage)|no-?(implicit|unused|unchecked"
    r"|fallthrough|property).*|alwaysstrict|exactoptional.*|useunknown.*|noemitonerror|branch"
    r"|enable-all|recommended|enabled|xfail-strict|extra-checks"
)
_LAX = re.compile(
    r"ignore-(errors|missing-imports)|allow-?(untyped|any|incomplete|unreachable|unused).*"
    r"|suppress\w+errors|nocheck|disable-all|exit-zero|informational|implicit-optional"
)
_FLOOR = re.compile(r"fail-under|lines|branches|functions|statements|target|minimum-coverage")
_CEILING = re.compile(r"max(-.*)?|line-length|.*-threshold|min-complexity")
_LEVELS = {
    **dict.fromkeys(("off", "0", "none", "allow", "false", "skip"), 0),
    **dict.fromkeys(("warn", "warning", "1", "basic", "information", "silent"), 1),
    **dict.fromkeys(("error", "2", "deny", "forbid", "strict", "true", "normal"), 2),
}
_COVERAGE_TOOLS = ("coverage", "jest", "vitest", "vite", "nyc", "c8", "codecov")
_BY_PRODUCTS = re.compile(
    r"node_modules|\b(dist|build|coverage|venv|tox|vendor|generated|target|tests?|docs?)\b"
    r"|TYPE_CHECKING|__main__|NotImplemented|overload|pragma"
)


def loosened(old: CheckerSettings, new: CheckerSettings) -> Iterator[tuple[tuple[str, ...], str]]:
    """The keys of each setting that lets more pass than it did, and how."""
    for keys in sorted(old.keys() | new.keys()):
        before, after = old.get(keys, []), new.get(keys, [])
        if before != after and _is_about_checks(keys) and (how := _how(keys, before, after, new)):
            yield keys, how


def tightens(settings: CheckerSettings) -> bool:
    """Whether these ask for more than a tool does unasked."""
    return any(loosened(settings, {}))


def _is_about_checks(keys: tuple[str, ...]) -> bool:
    if keys[0] in ("jest", "vitest", "vite"):
        return any("coverage" in key for key in keys)
    return keys[0] != "pytest" or keys[-1] in ("filterwarnings", "xfail-strict")


def _how(keys: tuple[str, ...], before: list[str], after: list[str], new: CheckerSettings) -> str:
    key = keys[-1]
    was, now = (values[0].lower() if values else "" for values in (before, after))
    change = f"goes from {was or 'unset'} to {now or 'unset'}"
    if keys[0] == "pre-commit" and key == "id":
        lost, gained = set(before) - set(after), set(after) - set(before)
        checkers = sorted(
            filter(re.compile(r"lint|mypy|pyright|flake8|ruff|tsc|clippy").search, lost)
        )
        return f"loses {_listed(checkers)}" if checkers and not gained else ""
    if key == "filterwarnings":
        is_lost = "error" in before and "error" not in after
        return (
            "no longer fails on warnings" if is_lost or "ignore" in set(after) - set(before) else ""
        )
    if (
        "rules" in keys[1:-1]
        or keys[0] == "lints"
        or re.match(r"report|typechecking|follow-imp", key)
    ):
        return change if _is_lower_level(was, now) else ""
    if _LAX.fullmatch(key):
        is_for_others = key == "ignore-missing-imports" and len(keys) > 2
        return change if now == "true" != was and not is_for_others else ""
    if _STRICT.fullmatch(key):
        is_implied = not now and any(
            k[-1] == "strict" and k[0] == keys[0] and v[0].lower() == "true" for k, v in new.items()
        )
        return (
            change
            if now == "false" != was or (was == "true" and not now and not is_implied)
            else ""
        )
    return change if _is_laxer_limit(keys, was, now) else _of_list(keys, before, after, new)


def _is_lower_level(was: str, now: str) -> bool:
    """A rule that is no longer named may come from a shared set, so that is not counted."""
    return now in _LEVELS and _LEVELS[now] < _LEVELS.get(was, 1)


def _is_laxer_limit(keys: tuple[str, ...], was: str, now: str) -> bool:
    before, after = (re.fullmatch(r"(\d+(\.\d+)?)%?", value) for value in (was, now))
    if before and _FLOOR.fullmatch(keys[-1]) and keys[0] in (*_COVERAGE_TOOLS, "pylint"):
        return not now or bool(after and float(after[1]) < float(before[1]))
    return bool(
        before and after and _CEILING.fullmatch(keys[-1]) and float(after[1]) > float(before[1])
    )


def _of_list(
    keys: tuple[str, ...], before: list[str], after: list[str], new: CheckerSettings
) -> str:
    if any(map(_EXCLUDES.fullmatch, keys[1:])):
        gained = [
            v for v in after if v not in before and not _BY_PRODUCTS.search(f"{v} {keys[-1]}")
        ]
        return f"gains {_listed(gained)}" if gained else ""
    if _SELECTS.fullmatch(keys[-1]):
        if keys[-1] == "extends" and set(after) - set(before):
            return ""
        kept = [
            v
            for k, values in new.items()
            if k[0] == keys[0] and _SELECTS.fullmatch(k[-1])
            for v in values
        ]
        lost = [v for v in before if "ALL" not in kept and not v.startswith(tuple(kept))]
        return f"loses {_listed(lost)}" if lost else ""
    return ""


def _listed(values: list[str]) -> str:
    return ", ".join(values[:5]) + (f" and {len(values) - 5} more" if values[5:] else "")
