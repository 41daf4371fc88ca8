"""What a user can ask or do, as plain values for any front end. Questions only read."""
