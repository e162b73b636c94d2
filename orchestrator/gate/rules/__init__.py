"""This package holds the rules whose findings need only reading, and no test run."""
