"""The demo consists of a small project with two bugs, and a model's scripted replies."""
