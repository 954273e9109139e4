"""Resolves a goal against a table: which columns, which rows, and the SQL for their outcome."""
