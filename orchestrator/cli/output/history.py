"""This module prints what `verify --last` finds: a table of verdicts, then a policy."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence

from orchestrator.api.history import Replayed
from orchestrator.changes.adoption import beyond_policy, lenient_policy, stopping
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.terminal import coloured, emit, one_line, out, plain
from orchestrator.config.policy import policy_text


async def report_history(commits: AsyncIterator[Replayed], *, as_json: bool) -> Exit:
    """The verdicts do not set the status, since these commits are merged already."""
    rows = []
    async for row in commits:
        rows.append(row)
        if as_json:
            fields = row.result.model_dump(mode="json") if row.result else {"error": row.error}
            emit({"verdict": None, "commit": row.commit, "subject": row.subject} | fields)
    if not as_json:
        _print_table(rows)
        _print_policy(rows)
    return Exit.OK if any(row.result for row in rows) else Exit.SETUP


def _print_table(rows: Sequence[Replayed]) -> None:
    out.print(plain(f"{'Commit':<12}{'Verdict':<13}{'Change':<14}{'Subject':<42}Findings", "dim"))
    words = [str(row.result.verdict) if row.result else "not judged" for row in rows]
    for row, word in zip(rows, words, strict=True):
        verdict, subject = coloured(word), one_line(row.subject, 40)
        verdict.pad_right(13 - len(verdict))
        subject.pad_right(42 - subject.cell_len)
        kinds = dict.fromkeys(each.kind for each in stopping(row.result)) if row.result else {}
        change = plain(f"{(row.result and row.result.change) or '-':<14}")
        found = one_line(row.error or ", ".join(kinds) or "-", 300)
        out.print(plain(f"{row.commit[:10]}  ") + verdict + change + subject + found)
    out.print("\n" + ", ".join(f"{n} {word}" for word, n in Counter(words).most_common()) + ".")


def _print_policy(rows: Sequence[Replayed]) -> None:
    judged = {row.commit: row.result for row in rows if row.result}
    stopped = {commit: found for commit, one in judged.items() if (found := beyond_policy(one))}
    if any(stopping(one) for commit, one in judged.items() if commit not in stopped):
        text = policy_text(lenient_policy(rows[0].policy, list(judged.values())))
        share = f"{len(judged) - len(stopped)} of the {len(judged)}"
        out.print(f"\nThis policy in mergewright.toml would have let {share} through:\n")
        out.print(plain(text))
    for commit, found in stopped.items():
        out.print(plain(f"\nNo policy lets {commit[:10]} through: ") + one_line(found[0].fact))
