"""PLOT: `measuring` turns rules into `charts`, which `drawing` and `text` then show."""
