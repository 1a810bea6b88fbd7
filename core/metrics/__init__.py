"""How well a model's probabilities match the labels."""
