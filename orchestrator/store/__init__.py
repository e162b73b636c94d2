"""The store keeps what outlives a process in SQLite or PostgreSQL, beside the tables of DBOS."""
