"""Whether the rows that a model scores are like those that it was trained on."""
