"""The gate decides whether a change counts as proven. It is code alone, and calls no model."""
