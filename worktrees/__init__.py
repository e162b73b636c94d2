"""Reports facts: git mirrors, worktrees, the sandbox and test results."""

from mergewright_compat import importer

importer.install()
