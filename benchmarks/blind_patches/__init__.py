"""This benchmark scores the gate on patches that were written without sight of its rules."""
