from tests.forge.hosted import gitea, gitea_server, github, github_server, hosted
from tests.forge.quick import quick, quick_with

__all__ = ["gitea", "gitea_server", "github", "github_server", "hosted", "quick", "quick_with"]
