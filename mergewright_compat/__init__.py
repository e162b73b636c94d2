"""This package keeps released import paths working, each with a deprecation warning.

`moved.py` is the one table of what went where. Mergewright's own code uses no name in it.
"""
