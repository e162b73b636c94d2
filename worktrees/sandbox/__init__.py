"""This package confines commands, and decides what they can reach."""
