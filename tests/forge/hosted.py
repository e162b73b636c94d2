"""A repository on either forge, and the people who use it: owner, robot (us) and stranger."""

import os
import shutil
from functools import cached_property

import pytest
import requests

from orchestrator.config.forge import ForgeOptions
from orchestrator.forge.connect import connect
from tests.repos import CALC, Repo
from tests.servers import github_rules
from tests.servers.gitea import GiteaServer
from tests.servers.github import GitHubServer
from tests.servers.github_spec import DESCRIPTION

LABEL = "mergewright"


class Hosted:
    def __init__(self, server, folder, files=CALC):
        self.server, self.kind = server, server.kind
        self.name = f"calc-{os.urandom(4).hex()}"
        self.url = f"{server.url}/owner/{self.name}.git"
        self._labels, self._folder, self._files = set(), folder, files
        server.create(self.name)

    @cached_property
    def clone(self):
        """The repository is empty until this is first used, since a push is slow."""
        clone = Repo(self._folder, self._files)
        clone.git("remote", "add", "origin", self.url)
        clone.git("push", self._remote("owner"), "main")
        return clone

    @property
    def repository(self):
        """The local GitHub's own record of it."""
        return self.server.repositories[f"owner/{self.name}"]

    def options(self, by="robot", **more):
        given = {"kind": self.kind, "api_url": self.server.api_url, "token": self.server.tokens[by]}
        return ForgeOptions(**given | {"patience": 5} | more)

    async def forge(self, by="robot", **more):
        return await connect(self.options(by, **more), self.url)

    def _remote(self, by, owner="owner"):
        signed_in = self.server.url.replace("//", f"//{by}:{self.server.tokens[by]}@")
        return f"{signed_in}/{owner}/{self.name}.git"

    def push(self, branch):
        self.clone.git("push", self._remote("owner"), branch)

    def fetch(self):
        """Every branch's tip. Its files can then be read through `clone`."""
        self.clone.git("fetch", "--prune", self._remote("owner"), "+refs/heads/*:refs/forge/*")
        listed = self.clone.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/forge"
        )
        return dict(line.split() for line in listed.splitlines())

    def call(self, verb, path, body=None, by="owner"):
        headers = {
            "Authorization": f"token {self.server.tokens[by]}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        url = f"{self.server.api_url}/repos/owner/{self.name}{path}"
        reply = requests.request(verb, url, json=body, headers=headers, timeout=30)
        assert reply.ok, (reply.text, getattr(self.server, "violations", None))
        return reply.json() if reply.content else None

    def issue(self, title="double(3) gives 9", body="It should give 6.", by="owner", labels=()):
        number = self.call("POST", "/issues", {"title": title, "body": body}, by)["number"]
        for name in labels:
            self.label(number, name)
        return number

    def define_label(self, name=LABEL):
        if name not in self._labels:
            self.call("POST", "/labels", {"name": name, "color": "ffffff"})
            self._labels.add(name)

    def label(self, number, name=LABEL, by="owner"):
        self.define_label(name)
        self.call("POST", f"/issues/{number}/labels", {"labels": [name]}, by)

    def edit(self, number, by="owner", **fields):
        self.call("PATCH", f"/issues/{number}", fields, by)

    def comment(self, number, body, by="owner"):
        return self.call("POST", f"/issues/{number}/comments", {"body": body}, by)["id"]

    def said(self, number, by="robot"):
        page = "?per_page=100" if self.kind == "github" else ""
        found = self.call("GET", f"/issues/{number}/comments{page}")
        return [each["body"] for each in found if each["user"]["login"] == by]

    def is_open(self, number):
        return self.call("GET", f"/issues/{number}")["state"] == "open"

    def pulls(self):
        return sorted(self.call("GET", "/pulls?state=all"), key=lambda pull: pull["number"])

    def pull(self, branch, files, body="A change.", by="owner"):
        """Open a pull request. A stranger's comes from a fork."""
        self.clone.branch(branch, files)
        if by == "stranger":
            self.server.fork(self.name)
        self.clone.git("push", self._remote(by, by), branch)
        head = branch if by == "owner" else f"{by}:{branch}"
        fields = {"head": head, "base": "main", "title": branch, "body": body}
        return self.call("POST", "/pulls", fields, by)["number"]

    def add_commit(self, branch, files, by="owner"):
        """Push one more commit to a branch of the repository, or of a stranger's fork."""
        self.clone.git("fetch", self._remote(by, by), branch)
        self.clone.git("checkout", "--detach", "FETCH_HEAD")
        commit = self.clone.commit(files)
        self.clone.git("push", self._remote(by, by), f"HEAD:refs/heads/{branch}")
        self.clone.git("checkout", "main")
        return commit

    def review(self, number, body="", notes=(), by="owner"):
        line = "line" if self.kind == "github" else "new_position"
        comments = [{"path": path, line: at, "body": text} for path, at, text in notes]
        fields = {"event": "COMMENT", "body": body, "comments": comments}
        self.call("POST", f"/pulls/{number}/reviews", fields, by)

    def protect(self):
        """Main needs a review and the status `ci`, and takes only squashes."""
        if self.kind == "github":
            self.repository.writers.add("stranger")
            self.repository.merge_methods = {"squash"}
            self.repository.rules = {
                "pull_request": github_rules.REVIEW,
                "required_status_checks": github_rules.checks("ci"),
            }
            return
        self.call("PUT", "/collaborators/stranger", {"permission": "write"})
        others = ("merge_commits", "rebase", "rebase_explicit", "fast_forward_only_merge")
        styles = {f"allow_{name}": False for name in others} | {"default_merge_style": "squash"}
        self.call("PATCH", "", {"has_pull_requests": True, "allow_squash_merge": True} | styles)
        rule = {"rule_name": "main", "required_approvals": 1, "block_on_rejected_reviews": True}
        checks = {"enable_status_check": True, "status_check_contexts": ["ci"]}
        self.call("POST", "/branch_protections", rule | checks)

    def judge(self, number, approves=True, by="stranger"):
        yes = "APPROVE" if self.kind == "github" else "APPROVED"
        fields = {"event": yes if approves else "REQUEST_CHANGES", "body": "Reviewed."}
        self.call("POST", f"/pulls/{number}/reviews", fields, by)

    def head(self, number):
        return self.call("GET", f"/pulls/{number}")["head"]["sha"]

    def merged(self):
        return [pull["number"] for pull in self.pulls() if pull["merged_at"]]

    def set_status(self, commit, state, description=""):
        fields = {"state": state, "context": "ci", "description": description}
        self.call("POST", f"/statuses/{commit}", fields)

    def status(self, commit):
        """Our own commit status, which a token that is no App's posts as the check."""
        found = self.call("GET", f"/commits/{commit}/status")["statuses"] or []
        ours = [each for each in found if each["context"] == "mergewright"]
        return ours and (ours[0].get("state") or ours[0]["status"])


@pytest.fixture(scope="session")
def gitea_server(request):
    if not shutil.which("gitea"):
        pytest.skip("not installed: gitea")
    # Each test folder imports this fixture, and so gets its own. They share one server.
    if not hasattr(request.config, "gitea"):
        request.config.gitea = GiteaServer().__enter__()
        request.config.add_cleanup(request.config.gitea.__exit__)
    return request.config.gitea


@pytest.fixture
def github_server():
    if not DESCRIPTION.exists():
        pytest.skip("not installed: GitHub's OpenAPI description (run .ci/openapi)")
    with GitHubServer() as server:
        yield server
    assert not server.violations, "\n".join(server.violations)


@pytest.fixture
def github(github_server, tmp_path):
    return Hosted(github_server, tmp_path / "clone")


@pytest.fixture
def gitea(gitea_server, tmp_path):
    return Hosted(gitea_server, tmp_path / "clone")


@pytest.fixture(params=["github", "gitea"])
def hosted(request):
    return request.getfixturevalue(request.param)
