"""One pass over an account. Start with `sorter`, which runs it, and `plan`, the table of moves.

observe -> snapshot -> plan -> steps -> apply -> report
"""
