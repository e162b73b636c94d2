"""These rules find what rides along with a change, and that no passing test speaks for."""
