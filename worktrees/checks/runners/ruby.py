"""This adapter reads RSpec, minitest and test-unit results, via `hooks/mergewright_ruby.rb`."""

from worktrees.checks.events import read_events
from worktrees.checks.runner import CommandContext, Results, Runner

_PRELUDE = r"""
export RUBYLIB="$MERGEWRIGHT_HOOKS${RUBYLIB:+:$RUBYLIB}" RUBYOPT="${RUBYOPT-} -rmergewright_ruby"
"""


def read(context: CommandContext, results: Results) -> None:
    for runner in ("rspec", "minitest", "test-unit"):
        read_events(context, results, runner)


RUNNER = Runner(read, _PRELUDE)
