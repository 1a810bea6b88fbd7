"""How columns become the terms of a model, and how that is replayed on new rows."""
