"""A clock that the agent and the mail it is sent share, so that days can pass at once."""

import time

HOUR = 3600
DAY = 24 * HOUR


class Clock:
    def __init__(self, days_ago=0):
        self._offset = -days_ago * DAY

    def __call__(self):
        return time.time() + self._offset

    def advance(self, seconds):
        self._offset += seconds
