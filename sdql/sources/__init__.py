"""Files and frames, turned into tables that DuckDB can read."""
