"""GitHub and Gitea, behind one Protocol."""
