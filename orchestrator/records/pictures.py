"""This module finds the images that an issue shows, and fits them to what a model accepts."""

import asyncio
import base64
import io
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from html import unescape

from agents.briefs import Picture
from agents.prompting import quoted
from orchestrator.records.request import Issue
from worktrees.errors import InputError, SetupError

MAX_PICTURES = 5
MAX_TRIED = 10
MAX_SOURCE_BYTES = 10_000_000
MAX_SOURCE_PIXELS = 40_000_000
MAX_SENT_BYTES = 1_000_000
MAX_SENT_SIDE = 2000

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
IMAGE_SUFFIX = re.compile(r"\.(png|jpe?g|gif|webp)$", re.IGNORECASE)
_IMG_TAG = re.compile(r"<img\b[^<>]*>|!\[image\]\[", re.IGNORECASE)
_SOURCE = re.compile(r"""\ssrc\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)

Loader = Callable[[str], Awaitable[bytes]]
"""Gives a link's bytes, or raises SetupError with the reason. It may stop past the size limit."""


async def with_pictures(issue: Issue, load: Loader, also: Sequence[str] = ()) -> Issue:
    """The issue with its pictures, and a sentence for each that is left out."""
    links = list(dict.fromkeys([*_links(issue.text), *also]))
    pictures: list[Picture] = []
    lost = []
    for tried, link in enumerate(links):
        if len(pictures) == MAX_PICTURES or tried == MAX_TRIED:
            limits = f"at most {MAX_TRIED} are tried, and {MAX_PICTURES} sent"
            lost.append(
                f"The issue's other pictures ({len(links) - tried}) are left out: {limits}."
            )
            break
        if not link:
            lost.append("A picture in the issue is left out, since its address is not shown.")
            continue
        try:
            media_type, content = await asyncio.to_thread(_fitted, await load(link))
        except SetupError as error:
            lost.append(f"The issue's picture {quoted(link, 200)} is left out. {error.cause}")
        else:
            data = base64.b64encode(content).decode()
            pictures.append(Picture(name=link, media_type=media_type, data=data))
    return issue.model_copy(update={"pictures": tuple(pictures), "lost_pictures": tuple(lost)})


def image_source(tag: str) -> str:
    """The address in an `<img>` tag, or nothing."""
    found = _SOURCE.search(tag)
    return unescape("".join(found.groups(""))).strip() if found else ""


def _links(text: str) -> Iterator[str]:
    """Images, and links to image files, outside code. One without an address gives ""."""
    from markdown_it import MarkdownIt

    for block in MarkdownIt("commonmark", {"html": False}).parse(text):
        words = []
        for token in block.children or ():
            if token.type == "image":
                yield str(token.attrs["src"])
            elif token.type == "link_open" and IMAGE_SUFFIX.search(str(token.attrs["href"])):
                yield str(token.attrs["href"])
            words.append(token.content if token.type == "text" else " ")
        yield from map(image_source, _IMG_TAG.findall("".join(words)))


def _fitted(content: bytes) -> tuple[str, bytes]:
    """It is decoded here, since one image that a model's API cannot read fails every request."""
    from PIL import Image, ImageOps

    if len(content) > MAX_SOURCE_BYTES:
        raise InputError(f"It has more than {MAX_SOURCE_BYTES:,} bytes.")
    try:
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if image.width * image.height > MAX_SOURCE_PIXELS:
            raise Image.DecompressionBombError
        image.load()
        small = len(content) <= MAX_SENT_BYTES and max(image.size) <= MAX_SENT_SIDE
        if small and not getattr(image, "is_animated", False):
            return Image.MIME[image.format or ""], content
        frame = ImageOps.exif_transpose(image).convert("RGBA")
    except Image.DecompressionBombError:
        raise InputError(f"It has more than {MAX_SOURCE_PIXELS:,} pixels.") from None
    except (OSError, SyntaxError, ValueError):
        raise InputError("It is not a whole PNG, JPEG, GIF or WebP image.") from None
    side = MAX_SENT_SIDE
    while True:
        frame.thumbnail((side, side))
        flat, saved = Image.new("RGB", frame.size, "white"), io.BytesIO()
        flat.paste(frame, mask=frame)
        flat.save(saved, "JPEG", quality=88)
        if saved.tell() <= MAX_SENT_BYTES:
            return "image/jpeg", saved.getvalue()
        side = side * 3 // 4
