"""A map of a Python suite says which tests reach which functions."""
