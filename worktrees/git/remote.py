"""`Remote` fetches from and pushes to another repository, and holds the credentials for it."""

import base64
import posixpath
import re
from dataclasses import replace
from urllib.parse import unquote

from worktrees.errors import MachineError, SetupError
from worktrees.git.command import Git, GitResult

_USER_INFO = re.compile(r"^(https?://)([^/]*)@", re.IGNORECASE)
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://|[\w.@][\w.@-]*:(?!:)")
_HOST = re.compile(r"^[^:]*:(//[^/]*)?")
_STALL = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
# Compressing a large file twice more would cost several times what the rest of a verdict does.
_CHEAP_STORAGE = {"core.looseCompression": "0", "core.bigFileThreshold": "4m"}
_NEARBY = "--upload-pack=git -c pack.compression=0 -c core.bigFileThreshold=4m upload-pack"
_WORKFLOWS = re.compile(r"without `workflows?` (permission|scope)")
FETCH = ("fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def without_credentials(url: str) -> str:
    return _USER_INFO.sub(r"\1", url)


def beside(url: str, relative: str) -> str:
    """Where a submodule's relative address leads from `url`. It never leaves that host."""
    path = _HOST.sub("", url, count=1)
    return url.removesuffix(path) + posixpath.normpath(f"{path}/{relative}")


class Remote:
    """With no header and no password in the URL, the user's own git and ssh set-up applies."""

    def __init__(self, git: Git, url: str, auth_header: str | None = None) -> None:
        self.url = without_credentials(url)
        settings = _STALL | _CHEAP_STORAGE
        if found := _USER_INFO.match(url):
            user, colon, password = map(unquote, found[2].partition(":"))
            if colon:
                basic = base64.b64encode(f"{user}:{password}".encode()).decode()
                auth_header = auth_header or f"Authorization: Basic {basic}"
            else:
                settings["credential.username"] = user
        self._secret = ""
        if auth_header and (header := auth_header.strip()):
            if not header.isprintable():
                raise MachineError("The access token holds a line break.", "Copy it again.")
            self._secret = header.split()[-1]
            named = header.split()[0].endswith(":")
            settings |= {
                f"http.{self.url}.extraHeader": header if named else f"Authorization: {header}",
                "http.followRedirects": "false",  # Git would send the header to the new host.
                "credential.helper": "",
            }
        self._git = replace(git, personal=True, settings=settings)

    async def refs(self, *patterns: str) -> dict[str, str]:
        """Each matching ref's id. The key "->HEAD" holds the ref that HEAD names."""
        reply = await self._run("ls-remote", "--symref", "--", self.url, *patterns)
        if reply.code:
            raise self.failure("read", reply)
        refs = {}
        for line in reply.text.splitlines():
            value, _, name = line.partition("\t")
            refs[f"->{name}" if value.startswith("ref: ") else name] = value.removeprefix("ref: ")
        return refs

    async def fetch(self, *refspecs: str, options: tuple[str, ...] = ()) -> GitResult:
        options += () if is_url(self.url) else (_NEARBY,)
        return await self._run(*FETCH, "--update-shallow", *options, "--", self.url, *refspecs)

    async def push(self, commit: str, ref: str, expected: str) -> GitResult:
        """Move `ref` only if it is at `expected`, or is absent where that is empty."""
        options = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        lease = f"--force-with-lease={ref}:{expected}"
        return await self._run("push", *options, lease, "--", self.url, f"{commit}:{ref}")

    def failure(self, verb: str, reply: GitResult) -> SetupError:
        remedy = (
            "Check the address, and that your token or git credentials allow this with no prompt."
        )
        if _WORKFLOWS.search(reply.error):
            remedy = (
                "A push that changes .github/workflows needs an App with the `workflows` "
                "permission, or a token with the `workflow` scope. A workflow's own has neither."
            )
        return SetupError(f"Cannot {verb} {self.url}: {reply.error}", remedy)

    async def _run(self, *args: str) -> GitResult:
        reply = await self._git.attempt(*args)
        if self._secret:  # A server may echo it.
            return replace(reply, error=reply.error.replace(self._secret, "***"))
        return reply
