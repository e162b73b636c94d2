"""This package runs a project's test command, and reports each test's result by name."""
