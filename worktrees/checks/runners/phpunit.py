"""This adapter reads the report that `hooks/phpunit.php` asks PHPUnit for."""

from worktrees.checks.report import Case
from worktrees.checks.runner import CommandContext, Results, Runner
from worktrees.checks.runners import junit

# An empty entry stands for PHP's own folder of settings.
_PRELUDE = 'export PHP_INI_SCAN_DIR="${PHP_INI_SCAN_DIR-}:$MERGEWRIGHT_HOOKS"'


def read(context: CommandContext, results: Results) -> None:
    for text in context.texts("phpunit.*.xml"):
        results.runners.add("phpunit")
        if not text:
            results.problems.append("PHPUnit stopped before the end of its run.")
            continue
        for element in junit.parse(text.encode()).iter("testcase"):
            status, message = junit.outcome_of(element)
            name, _, data = element.get("name", "").partition(" with data set ")
            file = str(context.relative(path)) if (path := element.get("file")) else None
            owner = element.get("class", "").rpartition("\\")[2]
            identity = "::".join(filter(None, (file, owner, name))) + (f"[{data}]" if data else "")
            results.add(Case(id=identity, status=status, file=file, name=name, message=message))


RUNNER = Runner(read, _PRELUDE)
