"""This package manages git mirrors, worktrees and the sandbox, and reports test results."""

from mergewright_compat import importer

importer.install()
