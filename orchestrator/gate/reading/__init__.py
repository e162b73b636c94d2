"""What can be learnt about a change by reading it. Nothing here runs a command."""
