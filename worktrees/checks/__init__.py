"""Runs a project's check and reports named test results."""
