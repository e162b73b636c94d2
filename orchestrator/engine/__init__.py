"""This package is the only one that imports DBOS, the engine that records each step."""
