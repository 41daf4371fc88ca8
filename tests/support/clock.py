"""A clock that the agent and the mail it is sent share, so that days can pass at once."""

import multiprocessing
import time

HOUR = 3600
DAY = 24 * HOUR


class Clock:
    def __init__(self, days_ago=0):
        self._offset = multiprocessing.RawValue("d", -days_ago * DAY)  # shared with forked passes

    def __call__(self):
        return time.time() + self._offset.value

    def advance(self, seconds):
        self._offset.value += seconds
