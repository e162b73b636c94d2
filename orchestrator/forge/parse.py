"""From the JSON that both forges send to our values."""

from typing import Any

from orchestrator.forge.values import Comment, Linked, Pull, Repository, Review, Thread, User


def user(data: Any) -> User:
    if not data:
        return User(login="ghost")
    # Gitea gives no type. Its built-in accounts, such as the one for Actions, have negative ids.
    bot = data.get("type") == "Bot" or data["login"].endswith("[bot]") or data["id"] < 0
    return User(login=data["login"], bot=bot)


def repository(data: Any) -> Repository:
    return Repository(
        name=data["full_name"], clone_url=data["clone_url"], default_branch=data["default_branch"]
    )


def thread(data: Any) -> Thread:
    return Thread(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data.get("body") or "",
        author=user(data["user"]),
        open=data["state"] == "open",
        is_pull=bool(data.get("pull_request")),
        labels=tuple(label["name"] for label in data["labels"] or ()),
        assignees=tuple(each["login"] for each in data.get("assignees") or ()),
        created=data["created_at"],
        updated=data["updated_at"],
    )


def pull(data: Any) -> Pull:
    source = data["head"]["repo"]  # None when the fork was deleted.
    return Pull(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data["body"] or "",
        author=user(data["user"]),
        open=data["state"] == "open",
        draft=data.get("draft", False),
        head=data["head"]["sha"],
        branch=data["head"]["ref"],
        base=data["base"]["ref"],
        fork=not source or source["id"] != data["base"]["repo"]["id"],
    )


def comment(data: Any) -> Comment:
    return Comment(
        id=data["id"],
        author=user(data["user"]),
        body=data.get("body") or "",
        at=data["created_at"],
        updated=data["updated_at"],
    )


def review(data: Any) -> Review:
    return Review(
        id=data["id"],
        author=user(data["user"]),
        body=data["body"] or "",
        at=data["submitted_at"],
        approves=data["state"] == "APPROVED",
    )


def link(source: Any, at: Any, within: str) -> Linked | None:
    """The link that a mention in `source` makes, if that is a pull request of this repository."""
    if not source or not source.get("pull_request"):
        return None
    if (source.get("repository") or {}).get("full_name") != within:
        return None
    return Linked(
        author=user(source["user"]),
        at=at,
        number=source["number"],
        text=f"{source['title']}\n{source.get('body') or ''}",
        closed=source["closed_at"] if source["state"] == "closed" else None,
        merged=bool(source["pull_request"].get("merged_at")),
    )
