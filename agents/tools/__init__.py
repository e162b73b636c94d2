"""This package holds the tools that agents can call."""
