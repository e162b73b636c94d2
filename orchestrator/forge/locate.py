"""This module finds the forge and the repository that a git remote or an issue's URL names."""

import re
from urllib.parse import urlsplit

from orchestrator.config.forge import ForgeOptions
from worktrees.errors import SetupError

GITHUB_API = "https://api.github.com"
NAME = r"(?!\.+/)[\w.-]+/(?!\.+(?:/|$))[\w.-]+"
REMOTE = re.compile(
    r"(?:(?:https?|ssh|git)://(?:[^/]*@)?(?P<host>[^/:@]+|\[[\w:]+\])(?::\d+)?/"
    r"|(?:[^/@]+@)?(?P<scp>[^/:@]+):(?!//)/?)"
    rf"(?:.+/)?(?P<name>{NAME}?)(?:\.git)?/?",
    re.ASCII,
)
ISSUE_URL = re.compile(
    rf"(?P<remote>https?://\S+?/{NAME})/issues/(?P<number>\d{{1,9}})/?(?:[?#]\S*)?", re.ASCII
)


def parse_issue(text: str) -> tuple[str | None, int] | None:
    """The repository's URL, if given, and the number in `123`, `#123` or an issue's URL."""
    if found := re.fullmatch(r"#?([0-9]{1,9})", text.strip()):
        return None, int(found[1])
    if found := ISSUE_URL.fullmatch(text.strip()):
        return found["remote"], int(found["number"])
    return None


def repository_of(remote: str | None) -> str | None:
    found = REMOTE.fullmatch(remote or "")
    return found["name"] if found else None


def locate(options: ForgeOptions, remote: str | None) -> tuple[str, str]:
    """The API's URL and `owner/name`."""
    # With a forge that is set by hand, `origin` may be the folder in which that forge keeps it.
    folder = options.api_url and re.search(rf"/({NAME})\.git/?$", remote or "", re.ASCII)
    name = options.repository or repository_of(remote) or (folder[1] if folder else None)
    if not name:
        raise SetupError(
            "The repository has no `origin` that names it on a forge.",
            "Add one, or set MERGEWRIGHT_FORGE__REPOSITORY to owner/name.",
        )
    if not re.fullmatch(NAME, name, re.ASCII):
        raise SetupError(f"{name!r} does not name a repository.", "Write it as owner/name.")
    return _api_url(options, remote), name


def _api_url(options: ForgeOptions, remote: str | None) -> str:
    if options.api_url:
        return _checked(options.api_url.strip().rstrip("/"), options.kind)
    found = REMOTE.fullmatch(remote or "")
    host = (found["host"] or found["scp"]).lower() if found else None
    if options.kind == "github" and host in ("github.com", "www.github.com", "ssh.github.com"):
        return GITHUB_API
    # A guess would send the token to whichever host a remote or a pasted URL names.
    raise SetupError(
        "The repository is not on github.com, and no forge is set.",
        "Set MERGEWRIGHT_FORGE__KIND (github or gitea) and MERGEWRIGHT_FORGE__API_URL, "
        "such as https://HOST/api/v3 for GitHub Enterprise or https://HOST/api/v1 for Gitea.",
    )


def _checked(url: str, kind: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "@" in parts.netloc:
        raise SetupError(
            "MERGEWRIGHT_FORGE__API_URL is not a plain http or https URL.",
            "Write it as https://HOST/api/v3 or https://HOST/api/v1, with no password in it.",
        )
    return url + "/api/v1" if kind == "gitea" and not url.endswith("/api/v1") else url


def on_forge(options: ForgeOptions, url: str) -> bool:
    """Whether a web address is on the forge that is set, and so may be sent its token."""
    api = options.api_url or (GITHUB_API if options.kind == "github" else "")
    return bool(api) and same_site(api.strip(), url)


def same_site(api: str, url: str) -> bool:
    repository = "/".join(api.lower().split("/")[:3]) + "/"
    return url.lower().startswith((repository, repository.replace("://api.", "://")))
