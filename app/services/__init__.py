"""What the routes share: the registry of models, training, jobs and child processes."""
