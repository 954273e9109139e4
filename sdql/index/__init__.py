"""Rows to codes and bitmaps, and the kernels that count on them."""
