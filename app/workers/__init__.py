"""Child processes, for work that could stall, exhaust or crash the process that serves."""
