"""These functions render the templates in prompts/, and mark off untrusted text."""

import hashlib
import json
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, /, **values: object) -> str:
    return sendable(_templates().get_template(f"{template}.md").render(values).strip())


def sendable(text: str) -> str:
    """Without the lone surrogates that stand for undecodable bytes, which JSON cannot carry."""
    return text.encode(errors="replace").decode()


def data(text: str, label: str) -> str:
    """Fence text, unaltered, in a tag named after its own digest, which it cannot contain."""
    tag = f"{label}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"
    return f"<{tag}>\n{text}\n</{tag}>"


def quoted(text: str, limit: int = 300) -> str:
    """The start of a text, as one JSON string on one line."""
    line = " ".join(text[: limit * 4].split())
    return json.dumps(line if len(line) <= limit else f"{line[:limit]}...", ensure_ascii=False)


def clipped(text: str, limit: int, where: str = "") -> str:
    """The head and the longer tail, where failures and totals are."""
    if len(text) <= limit:
        return text
    head = limit // 3
    gap = f"[{len(text) - limit} characters left out from offset {head}. {where}".strip()
    return f"{text[:head]}\n{gap}]\n{text[head - limit :]}"


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("agents", "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(data=data, quoted=quoted, clipped=clipped)
    return templates
