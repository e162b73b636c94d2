"""The command line reads settings, connects the other packages and sets exit statuses."""
