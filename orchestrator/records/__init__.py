"""This package defines what is stored about a run."""
