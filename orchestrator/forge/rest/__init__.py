"""These modules implement the part of the REST API that GitHub and Gitea share."""
