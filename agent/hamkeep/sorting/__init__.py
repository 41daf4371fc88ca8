"""One pass over an account: observe, plan, apply. The table of moves is in `plan.py`."""
