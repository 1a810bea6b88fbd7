"""The ways to ask for a prediction. Each reads a `Question` and writes its reply."""
