"""This module says how a definition differs for the code that already uses it."""

from collections.abc import Iterator, Sequence

from worktrees.languages.exports.offers import Offer, Parameter

_EMPTY = ("None", "nil", "undefined")
_FRESH = ("[]", "{}", "set()", "dict()", "list()")


def differences(old: Offer, new: Offer, *, is_typed: bool) -> Iterator[str]:
    """Each is worded to follow the definition's name."""
    if old.form and new.form and old.form != new.form:
        yield f"was {old.form}, and is now {new.form}"
    elif old.parameters is not None and new.parameters is not None:
        compare = _of_types if is_typed else _of_parameters
        yield from compare(old.parameters, new.parameters)


def _of_types(old: Sequence[Parameter], new: Sequence[Parameter]) -> Iterator[str]:
    if old != new and not (new and new[-1].is_rest and new[:-1] == old):
        before, after = (", ".join(each.name for each in side) for side in (old, new))
        yield f"took ({before}), and now takes ({after})"


def _of_parameters(old: Sequence[Parameter], new: Sequence[Parameter]) -> Iterator[str]:
    places = [each for each in new if each.by_position and not each.is_rest]
    matched = []
    for index, was in enumerate(each for each in old if each.by_position and not each.is_rest):
        now = next((each for each in new if each.name == was.name), None)
        if now is None and not was.by_name and index < len(places):
            is_renamed = all(each.name != places[index].name for each in old)
            now = places[index] if is_renamed else None
        matched.append(now)
        if now and now not in places[index : index + 1]:
            how = "at another position" if now.by_position else "only by name"
            yield f"takes `{was.name}` {how}"
        else:
            yield from _of_one(was, now, new)
    for was in (each for each in old if each.is_rest or not each.by_position):
        alike = (n for n in new if n.is_rest and n.by_name == was.by_name)
        now = next(alike if was.is_rest else (n for n in new if n.name == was.name), None)
        matched.append(now)
        yield from _of_one(was, now, new)
    if not any(each.is_rest for each in old):
        yield from (
            f"now requires `{n.name}`" for n in new if n.default is None and n not in matched
        )


def _of_one(was: Parameter, now: Parameter | None, new: Sequence[Parameter]) -> Iterator[str]:
    if now is None:
        is_absorbed = any(n.is_rest and n.by_name == was.by_name for n in new)
        # In JavaScript, an object that is no longer taken apart may still have its keys read.
        is_whole = (
            was.default is not None
            and not was.by_position
            and all(n.by_position and not n.by_name for n in new)
            and any(n.default == "" or n.default == "{}" for n in new)
        )
        if not (is_absorbed or is_whole):
            yield f"no longer takes `{was.name}`"
    elif was.by_name and not now.by_name:
        yield f"takes `{was.name}` only by position"
    elif was.default is not None and now.default is None:
        yield f"now requires `{was.name}`"
    elif was.default and was.default != now.default and not _are_alike(was.default, now.default):
        yield f"has the default {now.default or 'unset'} for `{was.name}`, which was {was.default}"


def _are_alike(old: str, new: str | None) -> bool:
    """`None` is the usual mend for a mutable default, and `x.a` is `a` imported otherwise."""
    if old in _FRESH and (not new or new in _EMPTY):
        return True
    names = [side.rpartition(".")[2] for side in (old, new or "")]
    return names[0] == names[1] and names[0].isidentifier()
