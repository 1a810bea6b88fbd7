"""R's formula notation: parsed against a fixed list, and never evaluated as code."""
