"""Decides: runs, the gate, the merge queue, the record and the commands."""

from mergewright_compat import importer

importer.install()
