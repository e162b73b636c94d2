"""This module recognises changes that only describe a project, and so need no proof."""

import re
from pathlib import PurePosixPath
from typing import Any

from orchestrator.gate.reading.manifests import look_up, read_manifest

_PROSE = {".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".rdoc"}
_DOC_ASSETS = {".txt", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf", ".css", ".html"}
_DOC_FOLDERS = {"doc", "docs", "documentation", "man", "changelog.d", "changes", "news"}
_SHIPPED_FOLDERS = {"src", "lib", "templates", "prompts"}
_DOC_NAME = re.compile(
    r"(readme|changelog|changes|history|news|authors|contribut\w+|licen[cs]e|copying|notice)"
    r"([-_]\w+)?(\.(txt|md|rst))?|(mkdocs|\.readthedocs|funding)\.ya?ml|citation\.cff|\.mailmap",
    re.IGNORECASE,
)
_DESCRIBED_IN = {
    "pyproject.toml": ("project", "tool.poetry"),
    "setup.cfg": ("metadata",),
    "Cargo.toml": ("package", "workspace.package"),
    "package.json": ("",),
}
_DESCRIPTIVE = {
    *("version", "description", "readme", "keywords", "classifiers", "categories", "license"),
    *("author", "authors", "maintainers", "contributors", "funding"),
    *("url", "urls", "homepage", "repository", "documentation", "bugs"),
}
_RELEASE = r"v?\d+\.\d+[\w.+-]*"
_SETS_VERSION = (
    r"""(?:(?:export|pub|const|var) )*"?(?:__version__|(?:current_)?version|VERSION|Version)"?"""
    rf"""(?:: ?[&\w]+)? ?[:=] ?["']?{_RELEASE}"""
)


def is_paperwork(path: str, old: str, new: str) -> bool:
    """Documentation, a manifest's descriptive fields, or the project's version number."""
    file = PurePosixPath(path)
    if is_doc(file):
        return True
    if old == new or not old or not new:
        return False
    if file.name in _DESCRIBED_IN:
        before, after = _undescribed(file.name, old), _undescribed(file.name, new)
        return before is not None and before == after
    return _unversioned(file, old) == _unversioned(file, new)


def is_doc(file: PurePosixPath) -> bool:
    if _DOC_NAME.fullmatch(file.name):
        return True
    if _DOC_FOLDERS.intersection(file.parts[:-1]):
        return file.suffix in _PROSE | _DOC_ASSETS or file.parts[1:] == ("conf.py",)
    return file.suffix in _PROSE and not _SHIPPED_FOLDERS.intersection(file.parts)


def _undescribed(name: str, text: str) -> dict[str, Any] | None:
    manifest = read_manifest(name, text)
    for section in _DESCRIBED_IN[name]:
        table = look_up(manifest, section) if section else manifest
        if isinstance(table, dict):
            for key in _DESCRIPTIVE:
                table.pop(key, None)
    return manifest


def _unversioned(file: PurePosixPath, text: str) -> str:
    if file.stem.upper() == "VERSION" and re.fullmatch(_RELEASE, text.strip()):
        return ""
    # Inside a class or a function, a version is more likely that of a protocol or a format.
    indent = " *" if file.name in ("setup.py", "package-lock.json") else ""
    return re.sub(rf"^{indent}{_SETS_VERSION}", "", text, flags=re.MULTILINE)
