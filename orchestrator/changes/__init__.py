"""This package verifies and merges refs, whoever wrote them."""
