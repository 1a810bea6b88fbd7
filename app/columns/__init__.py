"""Untyped columns to typed ones: a profile of each, one decision, and a converter."""
