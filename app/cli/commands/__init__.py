"""One subcommand a file, each with `run(arguments)`. Their flags are in `app.cli.arguments`."""
