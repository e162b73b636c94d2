"""This package puts the GitHub and Gitea APIs behind one Protocol, `Forge`."""
