"""Predictions to bytes, a batch at a time."""
