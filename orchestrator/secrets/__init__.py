"""This package knows what a secret looks like, for the gate and the redactor alike."""
