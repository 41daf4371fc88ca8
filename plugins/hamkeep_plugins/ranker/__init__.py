"""The built-in filer."""
