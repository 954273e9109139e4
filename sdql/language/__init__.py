"""Text to a frozen syntax tree. Nothing outside this package imports Lark."""
