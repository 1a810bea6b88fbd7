"""A request's rows as typed tables: to learn from, or as a model needs them."""
