"""This package holds the code that decides: runs, the gate, the merge queue and the commands."""

from mergewright_compat import importer

importer.install()
