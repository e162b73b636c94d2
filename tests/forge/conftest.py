from tests.forge.hosted import gitea, gitea_server, github, github_server, hosted

__all__ = ["gitea", "gitea_server", "github", "github_server", "hosted"]
