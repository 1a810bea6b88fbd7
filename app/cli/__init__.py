"""The `logitd` command: it starts the service, and is a client of a running one."""
