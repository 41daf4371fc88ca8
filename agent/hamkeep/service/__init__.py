"""Running in the background."""
