"""This package starts agents, and gives each its budget, journal and worktree."""
