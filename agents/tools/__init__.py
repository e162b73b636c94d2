"""The tools that agents come with."""
