"""Errors that are reported to the person at the keyboard, without a traceback."""

import errno

from grader.model.machine import MachineTrouble


class UsageError(Exception):
    """A wrong call or a broken assignment. The message names the cause; the exit status is 2."""


class BrokenSuite(UsageError):
    """The assignment's tests cannot be imported, so not even its rows are known."""


EXHAUSTED = ("ENOSPC", "EDQUOT", "EFBIG", "EMFILE", "ENFILE", "EAGAIN", "ENOMEM", "EIO")


def is_machine_trouble(error: BaseException | None) -> bool:
    """Whether `error` came of a lack of disk, descriptors, processes or memory."""
    while error is not None:
        code = error.errno if isinstance(error, OSError) else None
        if (
            isinstance(error, (MemoryError, MachineTrouble))
            or (type(error) is RuntimeError and "start new thread" in str(error))
            or errno.errorcode.get(code or 0) in EXHAUSTED
        ):
            return True
        error = error.__context__
    return False
