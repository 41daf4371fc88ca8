"""HTML: its text, and a guess at what of it is hidden. The parsers load only when a message has HTML."""
