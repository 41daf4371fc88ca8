"""The real agent, shown against a throwaway server."""
