"""Unattended work on a forge: sweeps, commands and pull requests."""
