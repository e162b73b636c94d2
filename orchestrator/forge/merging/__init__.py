"""These modules ask a forge what a pull request waits for, and have the forge merge it."""
