"""Throwaway IMAP servers, a user, the agent, and a proxy between the agent and its server."""
