"""This package reads runs back from the store, as reports, transcripts, statistics and traces."""
