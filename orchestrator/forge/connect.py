"""`connect` builds the client for a forge from the operator's settings."""

from orchestrator.config.forge import ForgeOptions
from orchestrator.forge.locate import locate
from orchestrator.forge.protocol import Forge


async def connect(options: ForgeOptions, remote: str | None) -> Forge:
    """`remote` is a URL of the repository, usually its `origin`."""
    url, name = locate(options, remote)
    # The HTTP client is slow to import, which commands without a forge need not pay.
    if options.kind == "gitea":
        from orchestrator.forge.gitea import Gitea

        return await Gitea.connect(options, url, name, remote)
    from orchestrator.forge.github import GitHub

    return await GitHub.connect(options, url, name, remote)
