"""Skills in the Agent Skills format: the loader, and those that ship with the package."""
