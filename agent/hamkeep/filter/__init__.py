"""The decision on a message. Start with `filter`, whose `decide` every verdict comes from."""
