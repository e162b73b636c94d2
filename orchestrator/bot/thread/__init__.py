"""This package reads one issue or pull request: who said what, and who may give commands."""
