"""This package measures how often `fix` resolves tasks whose answers it cannot see."""
