"""The routes, one resource a file: decode, call a service, encode."""
