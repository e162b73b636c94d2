"""This package leases clean worktrees, with their dependencies in place."""
