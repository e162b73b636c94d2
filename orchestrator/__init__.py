"""Decides: runs, the gate, the merge queue, the record and the commands."""
