"""The rows of Parquet files, shared out among the workers of a Dask cluster."""
