"""The digest: one message in the inbox that tells what was moved. `sending` is the way in."""
