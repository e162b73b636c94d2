"""The demo: a small project with two bugs, and the replies of a model, written out."""
