"""The service: HTTP routes, file formats, storage, the report and the command line."""
