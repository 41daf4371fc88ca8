"""From the bytes of a message to its identity and its Document."""
