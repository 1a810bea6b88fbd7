"""`flexible=true` beside LightGBM and InterpretML's EBM, on public tables."""
