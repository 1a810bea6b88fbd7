"""The cost that solvers minimise, and its derivatives, as sums over rows."""
