"""This package takes one run from its issue to a branch. Start reading at `workflow`."""
