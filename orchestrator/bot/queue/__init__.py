"""These modules keep the pull requests that were ordered to merge, until the forge has them."""
