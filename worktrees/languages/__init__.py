"""This package reads source code with tree-sitter. `parsing.parse` is the way in."""
