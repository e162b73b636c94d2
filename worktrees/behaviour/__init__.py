"""This package runs tests with varied inputs, and records what each of their calls gives."""
