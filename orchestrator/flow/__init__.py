"""One run, from its issue to a branch. Start reading at `workflow`."""
