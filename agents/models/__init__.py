"""This package talks to model providers, and prices what they answer."""
