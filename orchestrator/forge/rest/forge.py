"""`RestForge` joins the parts that GitHub and Gitea share."""

from orchestrator.forge.rest.access import RestAccess
from orchestrator.forge.rest.commits import RestCommits
from orchestrator.forge.rest.issues import RestIssues
from orchestrator.forge.rest.pulls import RestPulls


class RestForge(RestAccess, RestIssues, RestPulls, RestCommits):
    """Each forge adds the calls in which it differs."""
