"""What a solved model says: coefficients, standard errors, separation and explanations."""
