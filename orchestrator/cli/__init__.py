"""The command line: reads settings, wires the parts together and sets exit codes."""
