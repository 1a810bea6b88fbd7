"""One algorithm a file. Each takes an objective, a start and a `Run`, and gives a `Solution`."""
