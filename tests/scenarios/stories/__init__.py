"""The stories that are played plainly, again, and cut at every step. See tests/support/story.py."""
