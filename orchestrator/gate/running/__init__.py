"""This package judges a change by running its tests, on the old source and the new."""
