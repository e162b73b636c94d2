"""The gate: code, with no model in it, that decides what counts as proven."""
