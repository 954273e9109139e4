"""The checks behind credibility.py. Each prints its tables, and says which targets are met."""
