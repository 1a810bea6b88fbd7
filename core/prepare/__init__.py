"""From examples to an objective: labels, then statistics, columns, shards and the problem."""
