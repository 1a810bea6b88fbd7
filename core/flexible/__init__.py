"""Fits that choose their own curves, pairs and penalties: `flexible`, and a formula's `s(x)`."""
