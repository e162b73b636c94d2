"""This module reads tasks from task folders and from files of SWE-bench instances."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from worktrees.errors import InputError

T = TypeVar("T", bound=BaseModel)
_FORMATS = "See docs/evaluate.md for the formats."
# It names a folder, here and in the SWE-bench harness.
Id = Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=200)]
TestIds = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value),
]


class Task(BaseModel, frozen=True):
    """The solver gets `issue`, the history of `base`, and the two commands. No more."""

    id: Id
    issue: str
    repo: str
    base: str = "HEAD"
    check: str | None = None
    setup: str | None = None
    fail_to_pass: TestIds
    pass_to_pass: TestIds | None = None
    """None stands for every test that passes with the reference fix."""
    reference: str | None = "fix"
    """A ref that holds the fix and its tests. Without one, the two patches make them."""
    test_files: tuple[str, ...] = ()
    patch: str = ""
    test_patch: str = ""


class _Instance(BaseModel, frozen=True):
    instance_id: Id
    repo: str = Field(pattern=r"^\w[\w.-]*/\.?\w[\w.-]*$")
    base_commit: str
    problem_statement: str
    patch: str = ""
    test_patch: str = ""
    fail_to_pass: TestIds = Field((), alias="FAIL_TO_PASS")
    pass_to_pass: TestIds = Field((), alias="PASS_TO_PASS")
    check: str | None = None
    setup: str | None = None

    def task(self, repos: str) -> Task:
        return Task(
            id=self.instance_id,
            issue=self.problem_statement,
            repo=f"{repos.rstrip('/')}/{self.repo}",
            base=self.base_commit,
            reference=None,
            **self.model_dump(include=set(Task.model_fields) - {"repo"}),
        )


def read_tasks(sources: Sequence[Path], repos: str) -> list[Task]:
    """`repos` is the folder or URL under which an instance's `owner/name` is found."""
    tasks = [task for source in sources for task in _read(source, repos)]
    if not tasks:
        raise InputError(f"There is no task in {', '.join(map(str, sources))}.", _FORMATS)
    name, count = Counter(task.id for task in tasks).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} tasks have the id {name}.", "Give each an id of its own.")
    return tasks


def _read(source: Path, repos: str) -> Iterator[Task]:
    if source.is_dir():
        for path in [*source.glob("task.json")] or sorted(source.glob("*/task.json")):
            folder = path.parent.resolve()
            given = {"id": folder.name} | _object(_json(_text(path), str(path)), str(path))
            found = {"issue": _text(folder / "issue.md"), "repo": str(folder / "repo")}
            yield _validated(Task, given | found, str(path))
        return
    for place, record in _records(source):
        yield _validated(_Instance, _object(record, place), place).task(repos)


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    text = _text(path)
    if path.suffix.lower() == ".jsonl":
        # Not `splitlines`, which also splits at characters that JSON allows within a string.
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield (place := f"{path}, line {number}"), _json(line, place)
        return
    value = _json(text, str(path))
    for number, record in enumerate(value if isinstance(value, list) else [value], 1):
        yield f"{path}, instance {number}", record


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text.", _FORMATS) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", _FORMATS) from None


def _json(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        remedy = "Correct it. A file with one instance on each line must end in .jsonl."
        raise InputError(f"{place} is not valid JSON: {error}.", remedy) from None


def _object(value: Any, place: str) -> dict[str, Any]:
    """Less its nulls, which tables write for what is absent."""
    if not isinstance(value, dict):
        raise InputError(f"{place} is not a JSON object.", _FORMATS)
    return {name: each for name, each in value.items() if each is not None}


def _validated(model: type[T], values: dict[str, Any], place: str) -> T:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{place}: `{problem['loc'][0]}`: {problem['msg']}.", _FORMATS) from None
