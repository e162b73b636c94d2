"""This package chooses issues to work on unattended, and works through them."""
