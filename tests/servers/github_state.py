"""One repository of the local GitHub: what it holds, and how GitHub would show it."""

import itertools
import re
import subprocess
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.servers.github_spec import shape

IDS = itertools.count(1000)
APP = "wright[bot]"
ACTIONS = "github-actions[bot]"
"""The App behind a workflow's own GITHUB_TOKEN."""
APPS = (APP, ACTIONS)
RULES_HOOK = """#!/bin/sh
echo "error: GH013: Repository rule violations found for $1."
exit 1
"""
WORKFLOWS_HOOK = """#!/bin/sh
file=$(git log --format= --name-only "$3" --not --all -- .github/workflows | head -n 1)
[ -z "$file" ] && exit
echo "refusing to allow a GitHub App to create or update workflow \\`$file\\`" \\
    'without `workflows` permission'
exit 1
"""


class RefusalError(Exception):
    def __init__(self, status, message, headers=None, errors=()):
        self.status, self.message, self.headers = status, message, headers or {}
        self.body = {"message": message} | ({"errors": errors} if errors else {})


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login):
    return {"login": login, "id": 1, "type": "Bot" if login.endswith("[bot]") else "User"}


def closed_by(text):
    found = re.findall(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", text, re.I)
    return [int(number) for number in found]


@dataclass
class Issue:
    number: int
    title: str
    body: str
    author: str
    labels: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    timeline: list = field(default_factory=list)
    created: str = field(default_factory=now)
    updated: str = field(default_factory=now)
    closed: str | None = None
    edit: dict | None = None
    # The rest is for pull requests.
    source: "Repository | None" = None
    branch: str = ""
    base: str = ""
    head: str = ""
    draft: bool = False
    merged: str | None = None
    merge_commit: str | None = None
    reviews: list = field(default_factory=list)

    def record(self, event, by, **fields):
        self.updated = now()
        entry = {"event": event, "id": next(IDS), "actor": user(by), "created_at": now()} | fields
        if event == "commented":
            entry["issue_url"] = f"https://api.invalid/issues/{self.number}"
        self.timeline.append(entry)
        return entry


class Repository:
    def __init__(self, name, folder, url):
        self.name, self.folder, self.url = name, folder, f"{url}/{name}"
        self.id, self.clone_url = next(IDS), f"{self.url}.git"
        self.writers = {name.split("/")[0]}
        self.issues = {}
        self.labels = []
        self.statuses = {}
        self.check_runs = {}
        self.allows_drafts = True
        self.actions_may_open_pulls = True
        self.actions_may_write = True
        """False while the job that holds GITHUB_TOKEN is a fork's."""
        self.app_permissions = {"checks", "actions"}
        """Those of the App's that a repository's owner may leave out. `workflows` is another."""
        self.merge_methods = {"merge", "squash", "rebase"}
        self.rules = {}
        """The parameters of each type of rule on main. Any rule bars a direct push."""
        self.classic = False
        """True for a branch protection rule, of which a writer sees little. Else a ruleset."""
        self.bypassers = set()
        self.in_organisation = False
        self.push_list = None
        """The logins, and the teams as lists of them, to which a classic rule limits pushes."""
        self.rule_readers = set()
        """The accounts that may read the repository's administration."""
        self.admins = {name.split("/")[0]}
        self.busy_merges = 0
        """How many more merges are refused because the base has only just moved."""
        self.merge_groups = {}
        """By the number of each pull request in the merge queue, its group's commit."""
        self.started = []
        """The events that have started workflows."""
        folder.mkdir(parents=True)
        self.git("init", "--bare", "--initial-branch=main")
        self.git("config", "receive.hideRefs", "refs/pull")
        for name, hook in ("app-hooks", WORKFLOWS_HOOK), ("rule-hooks", RULES_HOOK):
            (folder / name).mkdir()
            (folder / name / "update").write_text(hook)
            (folder / name / "update").chmod(0o755)

    def git(self, *args):
        """Git's output, or None where it fails."""
        done = subprocess.run(["git", *args], cwd=self.folder, capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()

    def emit(self, event, by):
        if by != ACTIONS:
            self.started.append(event)

    def add(self, title, body, by, **fields):
        issue = Issue(len(self.issues) + 1, title, body or "", by, **fields)
        self.issues[issue.number] = issue
        return issue

    def issue(self, number):
        if int(number) not in self.issues:
            raise RefusalError(404, "Not Found")
        return self.issues[int(number)]

    def follow_branches(self):
        """After a push: move pull requests' heads, and notice those that were merged."""
        for pull in [each for each in self.issues.values() if each.source and not each.closed]:
            ref = f"refs/pull/{pull.number}/head"
            self.git("fetch", str(pull.source.folder), f"+refs/heads/{pull.branch}:{ref}")
            if pull.head != (head := self.git("rev-parse", ref)):
                pull.head, pull.updated = head, now()
            if self.git("merge-base", "--is-ancestor", head, pull.base) is not None:
                self.mark_merged(pull, self.git("rev-parse", pull.base))

    def mark_merged(self, pull, commit):
        pull.merged = pull.closed = pull.updated = now()
        pull.merge_commit = commit
        for number in closed_by(pull.body):
            self.issues[number].closed = self.issues[number].updated = now()

    def lines_in_diff(self, pull, path):
        diff = self.git("diff", f"{pull.base}...{pull.head}", "--", path)
        hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", diff, re.M)
        return {int(start) + n for start, count in hunks for n in range(int(count or 1))}

    def hunk(self, pull, path, line):
        """The diff from its hunk's header down to a line of the new file."""
        kept, at = [], 0
        for text in self.git("diff", f"{pull.base}...{pull.head}", "--", path).splitlines():
            if header := re.match(r"@@ \S+ \+(\d+)", text):
                kept, at = [text], int(header[1]) - 1
            elif kept:
                kept.append(text)
                at += not text.startswith("-")
                if at == line:
                    break
        return "\n".join(kept)

    def fields(self):
        return {
            "id": self.id,
            "full_name": self.name,
            "clone_url": self.clone_url,
            "default_branch": "main",
        }

    def _common(self, issue):
        return {
            "number": issue.number,
            "node_id": f"{self.name}#{issue.number}",
            "html_url": f"{self.url}/{'pull' if issue.source else 'issues'}/{issue.number}",
            "title": issue.title,
            "body": issue.body or None,
            "user": user(issue.author),
            "state": "closed" if issue.closed else "open",
            "created_at": issue.created,
            "updated_at": issue.updated,
            "closed_at": issue.closed,
        }

    def show_issue(self, issue, **more):
        if issue.source:
            more["pull_request"] = {"merged_at": issue.merged}
        labels = [{"name": name} for name in issue.labels]
        assignees = [user(login) for login in issue.assignees]
        return shape("issue", **self._common(issue), labels=labels, assignees=assignees, **more)

    def show_pull(self, pull, schema="pull-request"):
        return shape(
            schema,
            **self._common(pull),
            draft=pull.draft,
            merged_at=pull.merged,
            merge_commit_sha=pull.merge_commit or "f" * 40,  # Until then, a trial merge.
            head={"ref": pull.branch, "sha": pull.head, "repo": pull.source.fields()},
            base={"ref": pull.base, "repo": self.fields()},
        )

    def show_event(self, entry):
        if entry["event"] == "cross-referenced":
            source = self.show_issue(self.issues[entry["pull"]], repository=self.fields())
            fields = {key: entry[key] for key in ("event", "actor", "created_at")}
            return shape("timeline-cross-referenced-event", **fields, source={"issue": source})
        schemas = {
            "commented": "timeline-comment-event",
            "labeled": "labeled-issue-event",
            "renamed": "renamed-issue-event",
        }
        return shape(schemas[entry["event"]], **entry)

    def comments(self):
        entries = (entry for issue in self.issues.values() for entry in issue.timeline)
        return [entry for entry in entries if entry["event"] == "commented"]


def show_comment(entry):
    keys = ("id", "body", "user", "created_at", "updated_at", "issue_url")
    return shape("issue-comment", **{key: entry[key] for key in keys})
