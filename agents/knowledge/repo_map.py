"""The repository map shows the layout, then the files that an issue most likely concerns."""

import asyncio
import math
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from agents.knowledge.base_files import BaseFiles
from worktrees.languages.parsing import parse
from worktrees.languages.values import Symbol

MAX_CHARACTERS = 5000
"""About 1,500 tokens."""
_READ_BYTES = 3_000_000
_READ_FILES = 600
_MAX_FILE_BYTES = 400_000
_MAX_TERMS = 40
_LAYOUT_ENTRIES = 24
_DETAILED_FILES = 16
_SYMBOLS = 12
_MAX_FILES = 50

_SOURCE = re.compile(
    r"\.(?:py|pyx|[cm]?[jt]sx?|go|rs|java|kt|scala|cs|rb|php|swift|exs?|lua|sh|vue|svelte"
    r"|[ch](?:pp)?|cc)$"
)
_BORROWED = re.compile(r"(?:^|/)(?:_?vendor|third_party|node_modules|dist)/|\.min\.|_pb2|\.pb\.")
_SUPPORTING = re.compile(r"(?:^|[/_.])(?:test(?:s|ing|data)?|spec|docs?|examples?|bench\w*)[/_.]")
# For the languages that we have no grammar for.
_DEFINITION = re.compile(
    r"^(?P<indent>[ \t]+(?=def ))?(?:(?:export|public|abstract|final|async) )*"
    r"(?:def|class|func|function|fun|struct|enum|trait|interface|defmodule) (?P<name>\w{1,60})",
    re.MULTILINE,
)
_IMPORT = re.compile(r"^(?:from|import|use|#include)\b(.{1,200})", re.MULTILINE)
_WORD = re.compile(r"[A-Za-z_]\w{2,59}", re.ASCII)
_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]|\d")
_COMMON = re.compile(
    "the|and|for|but|not|are|was|has|have|this|that|with|from|when|then|than|what|which|should"
    "|would|does|can|its|you|also|into|there|instead|expected|actual|bug|issue|fix"
)


@dataclass(frozen=True)
class _Outline:
    symbols: list[str]
    """Top-level names, and the methods that the issue names. Those that it names come first."""
    defined: set[str]
    mentioned: set[str]
    imported: set[str]


async def draw_map(files: BaseFiles, issue: str) -> str:
    """Paths decide which files are read, up to a fixed amount. Their contents decide the order."""
    terms = _terms(issue)
    by_path = await asyncio.to_thread(_score_paths, files.sizes, terms, issue)
    contents = await files.read(_shortlist(by_path, files.sizes))
    ranked = await asyncio.to_thread(_rank, contents, by_path, terms)
    text = _layout(files.sizes)
    if ranked:
        text += "\n\nSource files, the likeliest to matter first:"
    for place, (path, outline) in enumerate(ranked[:_MAX_FILES]):
        symbols = outline.symbols if place < _DETAILED_FILES else []
        names = ", ".join(symbols[:_SYMBOLS] + ["..."] * (len(symbols) > _SYMBOLS))
        text += f"\n{path}: {names}" if names else f"\n{path}"
    return text if len(text) <= MAX_CHARACTERS else text[:MAX_CHARACTERS].rpartition("\n")[0]


def _terms(issue: str) -> dict[str, float]:
    """The issue's words in lower case. Those that look like code weigh more."""
    weights: dict[str, float] = {}
    for word, count in Counter(_WORD.findall(issue)).items():
        weight = (2 if _CODE_LIKE.search(word) else 1) * (1 + math.log(count))
        for term, share in ((word, 1.0), *((part, 0.5) for part in _PART.findall(word))):
            if not _COMMON.fullmatch(term := term.lower()):
                weights[term] = max(weights.get(term, 0), weight * share)
    return dict(sorted(weights.items(), key=lambda item: -item[1])[:_MAX_TERMS])


def _rarity(found: Iterable[Iterable[str]], total: int) -> dict[str, float]:
    counts = Counter(term for terms in found for term in terms)
    return {term: math.log(1 + total / count) for term, count in counts.items()}


def _score_paths(
    sizes: Mapping[str, int], terms: Mapping[str, float], issue: str
) -> dict[str, float]:
    paths = [path for path in sizes if _SOURCE.search(path) and not _BORROWED.search(path)]
    quoted = set(re.findall(r"[\w.-]+", issue.replace(". ", " ").rstrip(".")))
    found = {}
    for path in paths:
        lower = path.lower()
        found[path] = [term for term in terms if term in lower]
    rarity = _rarity(found.values(), len(paths))
    scores = {}
    for path in paths:
        score = sum(terms[term] * rarity[term] for term in found[path])
        if path.rpartition("/")[2] in quoted:
            score += 30 if path in issue else 10
        scores[path] = score
    return scores


def _standing(path: str) -> float:
    """Tests and examples repeat an issue's words, but the fault is seldom in them."""
    return 0.4 if _SUPPORTING.search(path) else 1.0


def _shortlist(scores: Mapping[str, float], sizes: Mapping[str, int]) -> list[str]:
    def promise(path: str) -> tuple[float, int, str]:
        return -(1 + scores[path]) * _standing(path), path.count("/"), path

    chosen, left = [], _READ_BYTES
    for path in sorted(scores, key=promise)[:_READ_FILES]:
        if 0 < sizes[path] <= min(left, _MAX_FILE_BYTES):
            chosen.append(path)
            left -= sizes[path]
    return chosen


def _names(path: str, text: str) -> tuple[list[tuple[str, bool]], list[str]]:
    """What a file defines, with whether each is a detail, and what it imports."""
    code = parse(path, text)
    if code is None:
        return [(name, bool(pad)) for pad, name in _DEFINITION.findall(text)], _IMPORT.findall(text)
    defined = [
        (symbol.name, _is_detail(symbol))
        for symbol in code.symbols
        if re.fullmatch(r"\w{1,60}", symbol.name)
    ]
    return defined, [name.full for name in code.imports]


def _is_detail(symbol: Symbol) -> bool:
    """Whatever is indented, and any value that is not exported in so many words."""
    first = symbol.extent[0]
    is_plain_value = symbol.kind == "value" and first.type != "export_statement"
    return is_plain_value or first.start_point[1] > 0


def _outline(path: str, data: bytes, terms: Mapping[str, float]) -> _Outline:
    text = data.decode("utf-8-sig", errors="replace")
    lower = text.lower()
    defined, imported = _names(path, text)
    symbols = dict.fromkeys(
        name
        for name, is_detail in defined
        if name.lower() in terms or not (is_detail or name.startswith("_"))
    )
    return _Outline(
        symbols=sorted(symbols, key=lambda name: -terms.get(name.lower(), 0)),
        defined={name.lower() for name in symbols} & terms.keys(),
        mentioned={term for term in terms if term in lower},
        imported=set(_WORD.findall(" ".join(imported))),
    )


def _rank(
    contents: Mapping[str, bytes], by_path: Mapping[str, float], terms: Mapping[str, float]
) -> list[tuple[str, _Outline]]:
    outlines = {path: _outline(path, data, terms) for path, data in contents.items()}
    defining = _rarity((outline.defined for outline in outlines.values()), len(outlines))
    mentioning = _rarity((outline.mentioned for outline in outlines.values()), len(outlines))
    importers = Counter(name for outline in outlines.values() for name in outline.imported)

    def score(path: str) -> float:
        outline = outlines[path]
        # fsum does not depend on the order of a set, which differs from process to process.
        defines = math.fsum(terms[term] * defining[term] for term in outline.defined)
        mentions = math.fsum(terms[term] * mentioning[term] for term in outline.mentioned)
        importance = math.log(2 + importers[posixpath.basename(path).partition(".")[0]])
        return (by_path[path] + defines + mentions / 2 + importance) * _standing(path)

    return [(path, outlines[path]) for path in sorted(outlines, key=lambda p: (-score(p), p))]


def _layout(paths: Collection[str]) -> str:
    tops = Counter("".join(path.partition("/")[:2]) for path in paths)
    for top, count in tops.most_common(1):
        # A `src/` or `packages/` that holds most of the files says little by itself.
        if count > len(paths) / 2:
            inner = (path.split("/", 2) for path in paths if path.startswith(top))
            tops.update(f"{top}{parts[1]}/" for parts in inner if len(parts) == 3)
    folders = [f"{name} ({count})" for name, count in tops.most_common() if name.endswith("/")]
    loose = sorted((n for n in tops if not n.endswith("/")), key=lambda n: (n.startswith("."), n))
    return "\n".join(
        f"{title}: {', '.join(names[:_LAYOUT_ENTRIES] + ['...'] * (len(names) > _LAYOUT_ENTRIES))}"
        for title, names in (("Folders, with their file counts", folders), ("Root files", loose))
        if names
    )
