"""A spam filter for any IMAP mailbox."""
