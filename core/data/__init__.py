"""Tables, labels and the statistics of their columns, in parts that may be anywhere."""
