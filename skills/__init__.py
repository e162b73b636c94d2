"""Skills in the Agent Skills format: the loader, and those that ship with the package."""

from mergewright_compat import importer

importer.install()
