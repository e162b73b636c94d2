"""This package holds the agent loop, the limits that stop it and the steps that it records."""
