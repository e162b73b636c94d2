"""Everything that outlives a process, in SQLite or PostgreSQL, beside the engine's own tables."""
