"""This package holds the agent loop, and the planner, worker and verifier that run on it."""

from mergewright_compat import importer

importer.install()
