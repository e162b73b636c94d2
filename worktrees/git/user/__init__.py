"""This package reads the user's own git set-up, and applies the parts that belong on the host."""
