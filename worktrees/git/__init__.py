"""This package runs git on the host: the mirror, merges, and the user's branches."""
