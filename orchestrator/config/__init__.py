"""Settings, from the operator and from the repository."""
