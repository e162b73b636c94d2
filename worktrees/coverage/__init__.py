"""This package measures which changed lines and branches a run of the tests takes."""
