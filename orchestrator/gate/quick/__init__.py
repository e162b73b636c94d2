"""A quick judgement runs only the tests that reach the change. Nothing lands on one."""
