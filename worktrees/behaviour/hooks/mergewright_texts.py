"""`TextStock` varies a string, with pieces of the diff and of other tests' strings."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

# The gate imports this module too, by its full name, to vary JavaScript's arguments.
mixed = import_module(__name__.replace("_texts", "_edits")).mixed

MAX_MIXTURES = 60
_TOKEN = re.compile(r"\w+|[^\w\s]")
_PIECE = re.compile(r"\w+|\s+|[^\w\s]")
_HELD = re.compile(r"\([^()]+\)|\[[^][]+\]|\{[^{}]+\}|\"[^\"]+\"|'[^']+'")
_MARKS = [*" \n\t.,:;-_+*/\\'\"()[]{}<>=#%@&|!?$~0", "é", "\r\n", "\n\n", "  "]


class TextStock:
    def __init__(self, constants: list[Any], texts: list[str]) -> None:
        self.numbers = [each for each in constants if type(each) is not str]
        self._words = [each for each in constants if type(each) is str]
        self._others = [_PIECE.findall(text) for text in dict.fromkeys(texts) if text] or [["a"]]
        self._chance = random.Random(0)
        self.shuffles = False
        """Once one string has had the plain edits in order, the next ones sample them."""

    def near(self, text: str) -> Iterator[str]:
        half = len(text) // 2
        whole = ["", f"-{text}", f" {text}", f"{text} ", text.upper(), text.lower(), f"{text}é"]
        whole += [text[:-1], text[1:], f"{text[:half]} {text[half:]}", text * 2, f"{text}\n"]
        whole += [text[:half], text[:1], f"{text[:half]}ß{text[half:]}", text.replace(" ", "\t")]
        whole += [text + text[-1:] * 70, text.replace(" ", "\n"), text.replace("\n", "\r\n")]
        whole += [text.replace(" ", ""), text.replace(" ", "  "), f"{{{text}}}", f"{text}%s"]
        joined = [new for word in self._words for new in (word, text + word, word + text)]
        lines = text.splitlines(keepends=True)[:40]
        lines = lines if len(lines) > 1 else []
        by_line = [lines[:n] + lines[n + 1 :] for n in range(len(lines))]
        by_line += [lines[: n + 1] + lines[n:] for n in range(len(lines))]
        kinds = [whole, list(self._by_token(text)), joined, list(map("".join, by_line))]
        kinds.append([text[: m.start() + 1] + text[m.end() - 1 :] for m in _HELD.finditer(text)])
        for kind in kinds if self.shuffles else ():
            self._chance.shuffle(kind)
        pieces = _PIECE.findall(text) or [""]
        mixtures = ((self._mixture(pieces[:]) for _ in range(MAX_MIXTURES)) for _ in range(2))
        return mixed(*kinds, *mixtures)  # type: ignore[no-any-return]

    def _by_token(self, text: str) -> Iterator[str]:
        tokens = list(_TOKEN.finditer(text))
        names = [token[0] for token in tokens if token[0].isidentifier()]

        def replaced(token: Any) -> Iterator[str]:
            old = token[0]
            if old.isdecimal() and len(old) < 20:
                news = ["0", f"-{old}", str(int(old) + 1), f"0{old}", old[:-1], f"{old}0"]
            elif old.isidentifier():
                news = ["", f" {old} ", old * 2, old.swapcase(), *names[:2]]
            else:
                news = ["", f" {old} ", old * 2]
            alike = [word for word in self._words if word[:1].isalnum() == old[0].isalnum()]
            return (text[: token.start()] + n + text[token.end() :] for n in mixed(news, alike[:4]))

        step = len(tokens) // 12 + 1
        return mixed(*map(replaced, tokens[self._chance.randrange(step) :: step]))  # type: ignore[no-any-return]

    def _mixture(self, pieces: list[str]) -> str:
        choose, below = self._chance.choice, self._chance.randrange
        place, other, way = below(len(pieces)), choose(self._others), below(8)
        start = below(len(other))
        if way == 0:
            pieces.insert(place + below(2), choose(_MARKS))
        elif way == 1:
            pieces.insert(place + below(2), choose(self._words or _MARKS))
        elif way == 2:
            pieces[place:place] = other[start : start + 1 + below(6)]
        elif way == 3:
            pieces[place:place] = pieces[place : place + 2 + below(6)]
        elif way == 4:
            del pieces[place : place + 2 + below(4)]
        elif way == 5:
            pieces[place] = choose([p for p in other if _sort(p) == _sort(pieces[place])] or _MARKS)
        elif way == 6:  # the two strings cross where they have a piece in common
            common = [n for n, piece in enumerate(other) if piece == pieces[place]]
            pieces[place:] = other[choose(common or [start]) :]
        else:
            pieces = [*pieces, *other] if below(2) else [*other, *pieces]
        return "".join(pieces)


def _sort(piece: str) -> tuple[bool, ...]:
    return piece.isdecimal(), piece.isidentifier(), piece.isspace()
