"""Each module here reads the flags of a command, and calls the code that does it."""
