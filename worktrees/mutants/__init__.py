"""This package makes small faults in changed lines, to see whether the tests notice."""
