"""Proposes: one agent loop, and the planner, worker and verifier built on it."""
