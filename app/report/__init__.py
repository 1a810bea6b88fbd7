"""A model as one self-contained HTML page. Python finds the figures; templates draw them."""
