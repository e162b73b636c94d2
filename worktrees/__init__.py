"""Reports facts: git mirrors, worktrees, the sandbox and test results."""
