"""This package serves the dashboard, the metrics and the webhook for `mergewright serve`."""
