"""These modules bring the gate into other programs: coding agents, git and editors."""
