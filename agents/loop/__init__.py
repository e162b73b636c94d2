"""This package holds the agent loop, its brakes and the steps that it records."""
