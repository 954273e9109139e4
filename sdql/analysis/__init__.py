"""What each statement does, from its plan to its table."""
