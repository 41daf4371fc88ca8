"""From lessons to models, and from models to verdicts."""
