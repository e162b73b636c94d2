"""The owner, the robot (us) and a stranger use the forge in memory as they use a `Hosted` one."""

from types import SimpleNamespace

import pytest

from orchestrator.forge.values import Comment, Labelled, Note, Renamed, ThreadEvent
from tests.forge.hosted import LABEL
from tests.forge.memory import IDS, MemoryForge, now, user
from tests.repos import CALC, Repo


class Quick:
    kind, name = "github", "calc"
    # The settings need an address and a token. Nothing is sent there.
    server = SimpleNamespace(api_url="https://forge.invalid", tokens={"robot": "robots-token"})

    def __init__(self, folder, files=CALC):
        self.memory = MemoryForge(folder / "forge/owner/calc.git", "owner/calc")
        self.url = self.memory.repository.clone_url
        self.clone = Repo(folder / "clone", files)
        self.clone.git("remote", "add", "origin", self.url)
        self.push("main")

    async def forge(self):
        return self.memory

    def push(self, branch):
        self.clone.git("push", self.url, branch)

    def fetch(self):
        """Every branch's tip. Its files can then be read through `clone`."""
        self.clone.git("fetch", "--prune", self.url, "+refs/heads/*:refs/forge/*")
        listed = self.memory.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split() for line in listed.splitlines())

    def issue(self, title="double(3) gives 9", body="It should give 6.", by="owner", labels=()):
        number = self.memory.add(title, body, by).thread.number
        for name in labels:
            self.label(number, name)
        return number

    def define_label(self, name=LABEL):
        self.memory.labels.add(name)

    def label(self, number, name=LABEL, by="owner"):
        self.define_label(name)
        record = self.memory.record(number)
        event = Labelled(id=next(IDS), author=user(by), at=now(), label=name)
        record.change(event, labels=(*record.thread.labels, name))

    def edit(self, number, by="owner", state=None, **fields):
        record, who = self.memory.record(number), {"author": user(by), "at": now()}
        if "title" in fields:
            record.change(Renamed(**who, old_title=record.thread.title))
        if "body" in fields:
            record.edit = ThreadEvent(**who)
        record.change(**fields, **{"open": state == "open"} if state else {})

    def comment(self, number, body, by="owner"):
        return self.memory.say(number, body, by)

    def said(self, number, by="robot"):
        comments = [e for e in self.memory.record(number).history if isinstance(e, Comment)]
        return [each.body for each in comments if each.author.login == by]

    def is_open(self, number):
        self.memory.all()
        return self.memory.record(number).thread.open

    def pulls(self):
        """With the fields that the servers give."""
        return [
            {
                **each.pull.model_dump(include={"number", "title", "body", "draft"}),
                "html_url": each.pull.url,
                "state": "open" if each.pull.open else "closed",
                "head": {"sha": each.pull.head, "ref": each.pull.branch},
                "merged_at": each.thread.updated if each.merged else None,
            }
            for each in self.memory.all()
            if each.pull
        ]

    def pull(self, branch, files, body="A change.", by="owner", fork=None, draft=False):
        """Open a pull request. A stranger's comes from a fork, unless `fork` says otherwise."""
        fork = by == "stranger" if fork is None else fork
        self.clone.branch(branch, files)
        self.push(f"{branch}:refs/{'forks' if fork else 'heads'}/{branch}")
        fields = {"branch": branch, "base": "main", "draft": draft, "fork": fork}
        return self.memory.add(branch, body, by, **fields).thread.number

    def add_commit(self, branch, files, by="owner"):
        """Push one more commit to a branch of the repository, or of a stranger's fork."""
        ref = f"refs/{'forks' if by == 'stranger' else 'heads'}/{branch}"
        self.clone.git("fetch", self.url, ref)
        self.clone.git("checkout", "--detach", "FETCH_HEAD")
        commit = self.clone.commit(files)
        self.push(f"HEAD:{ref}")
        self.clone.git("checkout", "main")
        return commit

    def review(self, number, body="", notes=(), by="owner", approves=False):
        placed = [Note(path=path, line=line, body=text) for path, line, text in notes]
        self.memory.add_review(number, body, placed, by, approves)

    def set_status(self, commit, state, description=""):
        self.memory.statuses[commit, "ci"] = state, description

    def status(self, commit):
        """Our own status on a commit."""
        return self.memory.statuses.get((commit, "mergewright"), [None])[0]


@pytest.fixture
def quick_with(tmp_path, monkeypatch):
    """Call it with a repository's files. Commands in this process then connect to that forge."""

    def host(files):
        hosted = Quick(tmp_path, files)

        async def connect(options, remote):
            return hosted.memory

        monkeypatch.setattr("orchestrator.bot.forges.connect", connect)
        return hosted

    return host


@pytest.fixture
def quick(quick_with):
    return quick_with(CALC)
