"""A model as one SELECT. Only child processes import this package, and SQLGlot with it."""
