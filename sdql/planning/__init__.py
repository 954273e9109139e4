"""A syntax tree and a table's schema to a plan. Every check on a query is here."""
