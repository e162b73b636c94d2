"""This package sets a repository up for `init`, and finds what is missing for `doctor`."""
