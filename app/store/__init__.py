"""Models, names and jobs in SQL: memory, a SQLite file or PostgreSQL, from one body of code."""
