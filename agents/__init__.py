"""Proposes: one agent loop, and the planner, worker and verifier built on it."""

from mergewright_compat import importer

importer.install()
