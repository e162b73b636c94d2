"""This package lists what a file offers to other code. `interface.read_interface` is the way in."""
