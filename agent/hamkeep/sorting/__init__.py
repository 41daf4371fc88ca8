"""One pass over an account. Start with `sorter`, which runs it, and `plan`, the table of moves.

observe -> snapshot -> plan -> steps -> apply -> report

Beside the table, `pending_moves` follows up hamkeep's own moves, `snapshot.Horizon` says which mail is new,
and `observe.unseen` says which of it a person has already moved.
"""
