"""The stored model: packing it, and checking one that comes from outside."""
