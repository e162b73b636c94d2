"""This package claims runs for a process, and applies what people ask of them."""
