"""This package compares what the old and the new source do with the same varied inputs."""
