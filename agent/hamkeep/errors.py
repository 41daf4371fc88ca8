"""The errors that a user is meant to read. Each message names the cause and, where there is one, the fix."""


class HamkeepError(Exception):
    """Something failed for a reason outside the program. Each argument is one line of the message."""

    exit_code = 1

    def __str__(self) -> str:
        return "; ".join(self.args)


class UsageError(HamkeepError):
    """The command line or the configuration is wrong."""

    exit_code = 2
