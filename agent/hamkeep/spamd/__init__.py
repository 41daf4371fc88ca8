"""Answering a mail server at delivery, in SpamAssassin's protocol."""
