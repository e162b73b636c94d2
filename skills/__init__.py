"""This package loads skills in the Agent Skills format, and holds the built-in ones."""

from mergewright_compat import importer

importer.install()
