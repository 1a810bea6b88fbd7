"""One subcommand a file, each with `configure(parser)` and `run(arguments)`."""
