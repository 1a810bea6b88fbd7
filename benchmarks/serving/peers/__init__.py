"""Programs that run in the peers' environments. Each takes its inputs as arguments."""
