"""The page that the running service serves. It asks `app` for everything, as the commands do."""
