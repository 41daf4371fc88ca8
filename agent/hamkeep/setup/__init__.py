"""Adding an account, checking it, and installing the background service."""
