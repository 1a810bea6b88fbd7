"""The design matrix, known only by its products, and its cutting into blocks of rows."""
