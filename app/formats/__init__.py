"""Bytes to untyped columns: a reader for each format, and what the readers share."""
