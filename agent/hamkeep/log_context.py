"""The account that a thread is working on, so that every line of the log can name it."""

from contextvars import ContextVar

account_at_work: ContextVar[str | None] = ContextVar("account_at_work", default=None)
