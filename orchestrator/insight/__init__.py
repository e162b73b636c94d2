"""What runs did, read back from the store: stories, transcripts, figures and traces."""
