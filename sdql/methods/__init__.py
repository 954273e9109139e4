"""The search methods, one to a file. They know neither SQL nor how rows are stored."""
