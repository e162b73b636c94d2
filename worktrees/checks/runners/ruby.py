"""This adapter reads RSpec and minitest results, via `hooks/mergewright_ruby.rb`."""

from worktrees.checks.events import read_events
from worktrees.checks.runner import CommandContext, Results, Runner

_PRELUDE = r"""
export RUBYLIB="$MERGEWRIGHT_HOOKS${RUBYLIB:+:$RUBYLIB}" RUBYOPT="${RUBYOPT-} -rmergewright_ruby"
"""


def read(context: CommandContext, results: Results) -> None:
    read_events(context, results, "rspec")
    read_events(context, results, "minitest")


RUNNER = Runner(read, _PRELUDE)
