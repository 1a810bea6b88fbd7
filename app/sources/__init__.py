"""Training from files under the data root, in this process or on a Dask cluster."""
