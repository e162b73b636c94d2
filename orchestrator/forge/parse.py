"""These functions turn the JSON that GitHub and Gitea send into the types in `values`."""

from collections.abc import Callable, Sequence
from typing import Any

from orchestrator.forge.values import (
    Comment,
    Linked,
    Note,
    Pull,
    PullReview,
    Repository,
    Thread,
    Upload,
    User,
)


def user(data: Any) -> User:
    if not data:
        return User(login="ghost")
    # Gitea gives no type. Its built-in accounts, such as the one for Actions, have negative ids.
    bot = data.get("type") == "Bot" or data["login"].endswith("[bot]") or data.get("id", 0) < 0
    return User(login=data["login"], bot=bot)


def repository(data: Any) -> Repository:
    return Repository(
        name=data["full_name"],
        clone_url=data["clone_url"],
        default_branch=data.get("default_branch") or "main",
    )


def _uploads(data: Any) -> tuple[Upload, ...]:
    return tuple(
        Upload(name=each["name"], url=each["browser_download_url"], at=each["created_at"])
        for each in data.get("assets") or ()
    )


def thread(data: Any) -> Thread:
    labels = data.get("labels") or ()
    assignees = data.get("assignees") or filter(None, [data.get("assignee")])
    return Thread(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data.get("body") or "",
        author=user(data.get("user")),
        open=data["state"] == "open",
        is_pull=bool(data.get("pull_request")),
        labels=tuple(each if isinstance(each, str) else each["name"] for each in labels),
        assignees=tuple(each["login"] for each in assignees),
        created=data["created_at"],
        updated=data.get("updated_at") or data["created_at"],
        uploads=_uploads(data),
    )


def pull(data: Any) -> Pull:
    head, base = data["head"], data["base"]
    target = base.get("repo") or {}
    source = head.get("repo", target)  # Null once a fork is deleted.
    return Pull(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data.get("body") or "",
        author=user(data.get("user")),
        open=data["state"] == "open",
        draft=data.get("draft", False),
        head=head["sha"],
        branch=head["ref"],
        base=base["ref"],
        fork=source is None or source.get("full_name") != target.get("full_name"),
        merged_as=data.get("merge_commit_sha") if data.get("merged_at") else None,
    )


def comment(data: Any) -> Comment:
    return Comment(
        id=data["id"],
        author=user(data["user"]),
        body=data.get("body") or "",
        at=data["created_at"],
        updated=data.get("updated_at") or data["created_at"],
        uploads=_uploads(data),
    )


def listed_comment(data: Any) -> Comment:
    number = (data.get("issue_url") or data.get("pull_request_url") or "").rpartition("/")[2]
    return comment(data).model_copy(update={"thread": int(number) if number.isdecimal() else None})


def review(
    data: Any, notes: Sequence[Any] = (), line_of: Callable[[Any], int | None] = lambda _: None
) -> PullReview:
    """`notes` may hold those of other reviews too."""
    return PullReview(
        id=data["id"],
        author=user(data["user"]),
        body=data.get("body") or "",
        at=data["submitted_at"],
        approves=data["state"] == "APPROVED",
        notes=tuple(
            Note(path=n["path"], line=line_of(n), body=n["body"], hunk=n.get("diff_hunk") or "")
            for n in notes
            if n["pull_request_review_id"] == data["id"]
        ),
    )


def link(source: Any, at: Any, within: str) -> Linked | None:
    """The link that a mention in `source` makes, if that is a pull request of this repository."""
    if not source or not source.get("pull_request"):
        return None
    if (source.get("repository") or {}).get("full_name", within) != within:
        return None
    return Linked(
        author=user(source.get("user")),
        at=at,
        number=source["number"],
        text=f"{source['title']}\n{source.get('body') or ''}",
        closed=(source.get("closed_at") or at) if source["state"] == "closed" else None,
        merged=bool(source["pull_request"].get("merged_at")),
    )
