"""Results as people and other programs see them. Imported only when something is shown."""
