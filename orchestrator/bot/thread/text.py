"""These functions clean untrusted text that comes from a forge, and escape what goes to one."""

import re
import unicodedata
from itertools import accumulate

from orchestrator.records.pictures import image_source
from orchestrator.secrets.redaction import redact

MAX_BODY = 65_536
_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_CODE_SPAN = re.compile(r"(?<![`\\])(`++)(?:[^`]|(?!\1(?!`))`++)++\1(?!`)")
_ATTRIBUTES = r"""(?:"[^"]*"|'[^']*'|[^<>"'])"""
_HIDDEN = re.compile(
    rf"""
      <!--.*?(?:-->|\Z) | <\?.*?(?:\?>|\Z) | <![A-Z\[][^>]*+>?
    | <(?P<unseen>\w++)\s[^<>]*?(?:\bhidden\b|display:\s*none)[^<>]*+>.*?(?:</(?P=unseen)>|\Z)
    | <(?P<tag>/?[a-z][\w-]*+)[\s/]{_ATTRIBUTES}*+>
    | (?P<image>!)\[(?:[^\[\]]|\[[^\[\]]*+\])*+\](?=[(\[])
    | \[\s*+\]\([^()]*+\)
    | \]\((?P<address>[^\s()]*+)\s++(?:"[^"]*+"|'[^']*+'|\([^()]*+\))\s*+\)
    """,
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_ACTIVE = re.compile(
    r"@(?=\S)|[#!](?=\d)|GH-(?=\d)|/(?:issues|pulls?)/(?=\d)|<(?=[a-z!/?])|&(?=#|\w+;)|!(?=\[)",
    re.IGNORECASE,
)


def printable(text: str) -> str:
    """Without the characters that show as nothing, or that steer a terminal."""
    text = _SELECTORS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    return "".join(
        each
        for each in text
        if each in "\n\t" or unicodedata.category(each) not in ("Cc", "Cf", "Cs")
    )


def visible(markdown: str) -> str:
    """What a person who looks at the rendered text can see. Code is kept as it was written."""
    text = printable(markdown[:MAX_BODY])
    code, definitions = _layout(text)
    for start, end in definitions:
        text = text[:start] + re.sub(".", "\0", text[start:end]) + text[end:]
    kept, done, position = [], 0, 0
    while found := _HIDDEN.search(text, position):
        if (position := code.find(0, found.start())) == found.start():
            kept += [text[done:position], _remnant(found)]
            done = position = found.end()
    return "".join([*kept, text[done:]]).replace("\0", "").strip()


def _layout(text: str) -> tuple[bytearray, list[tuple[int, int]]]:
    """Which characters are code, and where the link definitions are, which render as nothing."""
    from markdown_it import MarkdownIt  # Slow to import, and only a forge's text needs it.

    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    code, definitions = bytearray(len(text) + 2), []
    for block in (
        MarkdownIt("commonmark", {"inline_definitions": True}).disable("inline").parse(text)
    ):
        if not block.map:
            continue
        whole = starts[block.map[0]], starts[block.map[1]]
        spans = [whole] if block.type == "code_block" else []
        if block.type == "fence":
            spans = [(starts[block.map[0] + 1], whole[1])]
            if language := re.match(r"\s*\S+\s", block.info):  # Only its first word is used.
                end = starts[block.map[0] + 1] - 1
                definitions.append((end - len(block.info) + language.end() - 1, end))
        elif block.type == "inline":
            spans = [found.span() for found in _CODE_SPAN.finditer(text, *whole)]
        elif block.type == "definition":
            definitions.append(whole)
        for start, end in spans:
            code[start:end] = b"\1" * (end - start)
    return code, definitions


def _remnant(found: re.Match[str]) -> str:
    if (found["tag"] or "").lower() == "img":
        address = image_source(found[0])
        return f"![image]({address})" if re.fullmatch(r"[^\s<>()]+", address) else "<img>"
    if found["tag"]:
        return f"<{found['tag']}>"
    if found["address"] is not None:
        return f"]({found['address']})"
    return "![image]" if found["image"] else ""


def _cleaned(text: str) -> str:
    return redact(printable(text[:MAX_BODY]))


def inert(text: str, limit: int = 1500) -> str:
    """Text that reads the same, but mentions nobody, closes nothing and holds no HTML or image.

    Secrets go first, because the forge's redactor would not know one that is cut or escaped.
    """
    text = _cleaned(text).strip()
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    text = _ACTIVE.sub("\\g<0>\u200b", text)
    # An open fence would swallow what follows, and other bots take a leading slash for a command.
    return re.sub(r"(?m)^(\s*)(?=```|~~~|/)", "\\1\u200b", text)


def one_line(text: str, limit: int = 300) -> str:
    return inert(" ".join(_cleaned(text).split()), limit)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def verbatim(text: str) -> str:
    """A call or a value as code that can be pasted, with its spaces and backticks as they are.

    What would mention or close something gets the escape that a string literal would have.
    """

    def escaped(found: re.Match[str]) -> str:
        is_markup = found.string.startswith(("<", "&", "!["), found.start())
        return found[0] if is_markup else f"{found[0][:-1]}\\x{ord(found[0][-1]):02x}"

    text = _ACTIVE.sub(escaped, _cleaned(text).replace("\n", " "))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def code(text: str) -> str:
    return "`" + one_line(_cleaned(text).replace("`", "'"), 200) + "`"
