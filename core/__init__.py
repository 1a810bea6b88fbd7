"""The maths: arrays in, arrays out. No HTTP, Pydantic, files or database."""
