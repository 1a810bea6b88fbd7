"""Bytes to tables and back, one format a file. Heavy readers load on first use."""
