"""`core.fit.fit` beside the fastest library that reaches the same cost."""
