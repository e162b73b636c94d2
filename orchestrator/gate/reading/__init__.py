"""This package loads a change and parses its files. Nothing here runs the project's code."""
