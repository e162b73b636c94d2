"""`mergewright gc` frees disk space, and `mergewright lessons` lists or deletes lessons."""

from typing import Annotated

from pydantic import BaseModel, ByteSize, Field
from typer import Option

from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.terminal import emit, err, out, plain
from orchestrator.config.limits import Duration
from orchestrator.config.reading import explained
from orchestrator.config.settings import load_settings
from orchestrator.insight.wording import counted
from orchestrator.store.lessons import LessonStore
from orchestrator.store.store import Store
from worktrees.errors import InputError
from worktrees.git.mirror import Mirror


class _Bounds(BaseModel):
    older_than: Duration = Field(ge=0)
    max_size: ByteSize | None


def gc(
    older_than: Annotated[str, Option(metavar="30d", help="Remove what is this old.")] = "30d",
    max_size: Annotated[
        str | None, Option(metavar="5GB", help="Then remove the oldest, down to this size.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Remove old worktrees, artifacts and records. Unfinished and escalated runs stay."""

    async def run() -> int:
        with explained(_Bounds, "A flag"):
            bounds = _Bounds.model_validate({"older_than": older_than, "max_size": max_size})
        from orchestrator.runtime.gc import collect

        done = await collect(
            load_settings(), older_than=bounds.older_than, max_bytes=bounds.max_size
        )
        if as_json:
            emit(done.model_dump())
        else:
            freed, left = (
                ByteSize(size).human_readable(decimal=True)
                for size in (done.freed_bytes, done.remaining_bytes)
            )
            runs = counted(len(done.runs), "run")
            if done.rulings:
                runs += f" and {counted(len(done.rulings), 'record')} of `verify` or `merge`,"
            out.print(f"Removed {runs} and freed {freed}; {left} remain.")
        return Exit.OK

    execute(run())


def lessons(
    repo: options.Repo = ".",
    forget: Annotated[
        str | None, Option(metavar="ID", help="Delete this lesson, or `all`.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the lessons that later runs on this repository are told, or delete some."""

    async def run() -> int:
        settings = load_settings()
        with Store(settings) as store:
            kept = LessonStore(store.memos, (await Mirror.open(repo, settings.home)).source)
            known = await kept.all()
            if forget not in (None, "all", *known):
                raise InputError(f"There is no lesson {forget!r}.", "List them without --forget.")
            for lesson_id, text in known.items():
                if forget in (lesson_id, "all"):
                    await kept.forget(lesson_id)
                elif as_json:
                    emit({"id": lesson_id, "lesson": text})
                else:
                    out.print(plain(f"{lesson_id}  ", "bold") + plain(text))
        if not known:
            err.print("Nothing has been learnt about this repository yet.")
        return Exit.OK

    execute(run())
