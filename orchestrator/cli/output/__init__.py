"""This package writes to the terminal."""
