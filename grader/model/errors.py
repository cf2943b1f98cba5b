"""Errors that are reported to the person at the keyboard, without a traceback."""


class UsageError(Exception):
    """A wrong call or a broken assignment. The message names the cause; the exit status is 2."""


class BrokenSuite(UsageError):
    """The assignment's tests cannot be imported, so not even its rows are known."""
