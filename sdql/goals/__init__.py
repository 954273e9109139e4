"""What makes a subgroup unusual: each goal's statistics, tests and result columns."""
