"""Giving a mail server the verdict on a message that it is about to deliver."""
