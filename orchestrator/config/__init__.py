"""This package loads and validates the operator's settings and the repository's."""
