"""What the local GitHub does for each operation, with the rules that its description leaves out."""

from tests.servers.github_spec import shape
from tests.servers.github_state import ACTIONS, IDS, RefusalError, now, show_comment, user

ROUTES = {}
MAX_BODY = 65_536


def route(verb, path, status=200):
    """A handler gets the repository, the call and the path's parameters."""

    def register(handler):
        ROUTES[verb, "/repos/{owner}/{repo}" + path] = handler, status
        return handler

    return register


def text(call):
    if len(call.body["body"]) > MAX_BODY:
        raise RefusalError(422, "Body is too long (maximum is 65536 characters)")
    return call.body["body"]


def in_state(call, issue):
    return call.query.get("state", "open") in ("all", "closed" if issue.closed else "open")


@route("GET", "")
def repository(repo, call):
    return shape("full-repository", **repo.fields())


@route("GET", "/installation")
def installation(repo, call):
    return shape("installation", id=7, account=None, app_slug="wright")


@route("GET", "/collaborators/{username}/permission")
def permission(repo, call, username):
    level = "write" if username in repo.writers else "read"
    if username in repo.admins:
        level = "admin"
    return shape("repository-collaborator-permission", permission=level)


@route("GET", "/labels")
def labels(repo, call):
    return call.page(repo.labels, lambda name: shape("label", name=name))


@route("POST", "/labels", 201)
def create_label(repo, call):
    repo.labels.append(call.body["name"])
    return shape("label", name=call.body["name"])


@route("GET", "/issues")
def issues(repo, call):
    wanted = set(filter(None, call.query.get("labels", "").lower().split(",")))
    found = [
        issue
        for issue in reversed(repo.issues.values())
        if in_state(call, issue)
        and wanted <= set(map(str.lower, issue.labels))
        and call.query.get("creator", issue.author) == issue.author
        and issue.updated >= call.query.get("since", "")
    ]
    return call.page(found, repo.show_issue)


@route("POST", "/issues", 201)
def create_issue(repo, call):
    return repo.show_issue(repo.add(call.body["title"], call.body["body"], call.login))


@route("GET", "/issues/comments")
def all_comments(repo, call):
    found = [each for each in repo.comments() if each["updated_at"] >= call.query.get("since", "")]
    return call.page(found, show_comment)


@route("PATCH", "/issues/comments/{comment_id}")
def edit_comment(repo, call, comment_id):
    entry = next(each for each in repo.comments() if each["id"] == int(comment_id))
    entry |= {"body": text(call), "updated_at": now()}
    return show_comment(entry)


@route("GET", "/issues/{issue_number}")
def issue(repo, call, issue_number):
    return repo.show_issue(repo.issue(issue_number))


@route("PATCH", "/issues/{issue_number}")
def edit_issue(repo, call, issue_number):
    issue, fields = repo.issue(issue_number), call.body
    if "title" in fields:
        issue.record("renamed", call.login, rename={"from": issue.title, "to": fields["title"]})
        issue.title = fields["title"]
    if "body" in fields:
        issue.body = text(call)
        issue.edit = {"lastEditedAt": now(), "editor": {"login": call.login}}
    if "state" in fields:
        issue.closed = now() if fields["state"] == "closed" else None
    issue.assignees = fields.get("assignees", issue.assignees)
    issue.updated = now()
    return repo.show_issue(issue)


@route("POST", "/issues/{issue_number}/labels")
def add_labels(repo, call, issue_number):
    issue = repo.issue(issue_number)
    for name in call.body["labels"]:
        issue.labels.append(name)
        issue.record("labeled", call.login, label={"name": name})
    return [shape("label", name=name) for name in issue.labels]


@route("GET", "/issues/{issue_number}/timeline")
def timeline(repo, call, issue_number):
    return call.page(repo.issue(issue_number).timeline, repo.show_event)


@route("GET", "/issues/{issue_number}/comments")
def comments(repo, call, issue_number):
    found = [each for each in repo.issue(issue_number).timeline if each["event"] == "commented"]
    return call.page(found, show_comment)


@route("POST", "/issues/{issue_number}/comments", 201)
def comment(repo, call, issue_number):
    fields = {"body": text(call), "user": user(call.login), "updated_at": now()}
    repo.emit("issue_comment", call.login)
    return show_comment(repo.issue(issue_number).record("commented", call.login, **fields))


@route("GET", "/pulls")
def pulls(repo, call):
    found = [each for each in repo.issues.values() if each.source and in_state(call, each)]
    return call.page(found[::-1], lambda pull: repo.show_pull(pull, "pull-request-simple"))


@route("POST", "/pulls", 201)
def create_pull(repo, call):
    owner, _, branch = call.body["head"].rpartition(":")
    source = call.repositories[f"{owner}/{repo.name.split('/')[1]}"] if owner else repo
    base, draft = call.body["base"], call.body.get("draft", False)
    if call.login == ACTIONS and not repo.actions_may_open_pulls:
        raise RefusalError(
            403, "GitHub Actions is not permitted to create or approve pull requests."
        )
    if (source, branch) == (repo, base):
        reason = {"code": "custom", "message": f"No commits between {base} and {branch}"}
        raise RefusalError(422, "Validation Failed", errors=[reason])
    if not source.git("rev-parse", "--verify", branch) or not repo.git(
        "rev-parse", "--verify", base
    ):
        reason = {"resource": "PullRequest", "field": "head", "code": "invalid"}
        raise RefusalError(422, "Validation Failed", errors=[reason])
    if draft and not repo.allows_drafts:
        raise RefusalError(422, "Draft pull requests are not supported in this repository.")
    if any((p.source, p.branch, p.closed) == (source, branch, None) for p in repo.issues.values()):
        raise RefusalError(422, f"A pull request already exists for {branch}.")
    fields = {"source": source, "branch": branch, "base": base, "draft": draft}
    pull = repo.add(call.body["title"], text(call), call.login, **fields)
    repo.follow_branches()
    repo.emit("pull_request", call.login)
    for issue in repo.issues.values():
        if f"#{issue.number}" in pull.body.replace(".", " ").split():
            issue.record("cross-referenced", call.login, pull=pull.number)
    return repo.show_pull(pull)


@route("GET", "/pulls/{pull_number}")
def pull(repo, call, pull_number):
    return repo.show_pull(repo.issue(pull_number))


@route("PATCH", "/pulls/{pull_number}")
def edit_pull(repo, call, pull_number):
    repo.issue(pull_number).body = text(call)
    return repo.show_pull(repo.issue(pull_number))


@route("GET", "/pulls/{pull_number}/reviews")
def reviews(repo, call, pull_number):
    return call.page(repo.issue(pull_number).reviews, lambda review: review[0])


@route("POST", "/pulls/{pull_number}/reviews")
def review(repo, call, pull_number):
    pull, notes = repo.issue(pull_number), call.body.get("comments", [])
    if any(note["line"] not in repo.lines_in_diff(pull, note["path"]) for note in notes):
        raise RefusalError(422, "Line could not be resolved")
    states = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
    state = states.get(call.body.get("event"), "PENDING")
    if state in ("APPROVED", "CHANGES_REQUESTED") and call.login == pull.author:
        raise RefusalError(422, "Can not review your own pull request")
    fields = {"id": next(IDS), "user": user(call.login), "body": text(call), "state": state}
    notes = [
        note
        | {
            "pull_request_review_id": fields["id"],
            "diff_hunk": repo.hunk(pull, note["path"], note["line"]),
        }
        for note in notes
    ]
    pull.reviews.append((shape("pull-request-review", **fields, submitted_at=now()), notes))
    pull.updated = now()
    return pull.reviews[-1][0]


@route("GET", "/pulls/{pull_number}/reviews/{review_id}/comments")
def review_comments(repo, call, pull_number, review_id):
    found = next(n for each, n in repo.issue(pull_number).reviews if each["id"] == int(review_id))
    unplaced = [{k: v for k, v in note.items() if k not in ("line", "side")} for note in found]
    return call.page(unplaced, lambda note: shape("review-comment", **note))


@route("GET", "/pulls/{pull_number}/comments")
def pull_comments(repo, call, pull_number):
    found = [note for _, notes in repo.issue(pull_number).reviews for note in notes]
    return call.page(found, lambda note: shape("pull-request-review-comment", **note))


@route("GET", "/branches/{branch}")
def branch(repo, call, branch):
    commit = {"sha": repo.git("rev-parse", branch)}
    rules = repo.rules if branch == "main" else {}
    shown = repo.classic and rules.get("required_status_checks", {}).get("required_status_checks")
    contexts = [each["context"] for each in shown or ()]
    protection = {"required_status_checks": {"contexts": contexts}}
    protection["enabled"] = bool(repo.classic and rules)
    return shape(
        "branch-with-protection", commit=commit, protected=bool(rules), protection=protection
    )


@route("POST", "/statuses/{sha}", 201)
def set_status(repo, call, sha):
    if len(call.body["description"]) > 140 or not repo.git("cat-file", "-t", sha):
        raise RefusalError(422, "Validation Failed")
    repo.statuses.setdefault(sha, {})[call.body["context"]] = call.body
    repo.emit("status", call.login)
    return shape("status", **call.body)


@route("GET", "/commits/{ref}/status")
def statuses(repo, call, ref):
    found = list(repo.statuses.get(ref, {}).values())
    return shape("combined-commit-status", statuses=call.page(found, dict))


@route("GET", "/issues/{issue_number}/events")
def events(repo, call, issue_number):
    found = repo.issue(issue_number).timeline
    listed = [each for each in found if each["event"] not in ("commented", "cross-referenced")]
    return call.page(listed, repo.show_event)
