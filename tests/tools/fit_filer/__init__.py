"""Fitting the network of the built-in filer, on real folders and on mailboxes made up from public mail."""
