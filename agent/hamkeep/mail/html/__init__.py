"""HTML and CSS: what of a message a reader sees. The parsers load only when a message has HTML."""
