"""The design matrix, known only by its products, and its cutting into batches of rows."""
