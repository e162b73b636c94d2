"""This package sees what the tests exercise of a change: its coverage and its mutants."""
