"""From lessons to a model. Start with `building`, which decides whether to load, extend or fit one."""
