"""This package finds the constructs that a reviewer asks about, as each language spells them."""
