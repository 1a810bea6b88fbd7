"""Every other feature at two sizes, to find whatever grows faster than its job."""
