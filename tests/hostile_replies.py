"""What the judge must do with any bytes from a student's process: plain data, or Garbled."""

import contextlib
import datetime
import math
from collections import deque, namedtuple
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from grader.model.assignment import Assignment
from grader.model.machine import MachineTrouble
from grader.sandbox.job import Job, ProvidedFiles
from grader.sandbox.loading import Loading
from grader.sandbox.wire import decoding, values
from grader.sandbox.wire.replies import Stopped, parse_reply
from grader.submission import prepare

FRAMES = [["work.py", 3, "f"]]
FAULT = {
    "ancestry": [["builtins", "ValueError"]],
    "message": "no",
    "frames": FRAMES,
    "args": (1,),
    "attributes": {"a": 2},
}
VIOLATIONS = [["names", "sorted", FRAMES]]
SEEN = {
    "called": ["f"],
    "recursions": [["f"]],
    "comparisons": 3,
    "arguments": [[1], {}],
    "same_as": 0,
    "stdout": "closed",
    "left_thread": True,
    "violations": VIOLATIONS,
}
VALUES = [
    [None, True, 1.5, "é", 10**30, (1, [2]), {1: {2}}, frozenset({3})],
    [b"\xff", bytearray(b"a"), 1j, range(1, 9, 2), slice(1, None), deque([1])],
    [Fraction(1, 3), Decimal("1.5"), datetime.timedelta(1), namedtuple("P", "x y")(1, 2)],
    [datetime.datetime(2030, 1, 2), datetime.date(2030, 1, 2), datetime.time(1, 2)],
]
MESSAGES = [
    *(["returned", value, 0, None] for value in VALUES),
    ["returned", 1, 5, SEEN],
    ["raised", FAULT, 0, None],
    ["missing", ["f", ["g"]], 0, None],
    ["unsendable", "a list", 0, None],
    ["asks", "Name? ", 0, None],
    ["running", ["work", 0]],
    ["thread", ["work", 0]],
    ["raised", ["work", 0], FAULT, False],
    ["loaded", VIOLATIONS, True, None],
]
SEEDS = [values.encode(message, lambda value: None) for message in MESSAGES]

decode = decoding.decoder(lambda reference: None)
_ASSIGNMENT = Assignment("task", Path("absent"), "Task", "work.py")
_JOB = Job(
    prepare({"work.py": b"x = 1"}, _ASSIGNMENT),
    ProvidedFiles(_ASSIGNMENT),
)


class _Repeater:
    """A host that answers everything with one message."""

    def __init__(self, message):
        self.receive = lambda budget: message
        self.send = self.close = self.stop_if_out_of_memory = lambda *message: None
        self.stop = Stopped


def read_as_reply(data):
    """The parsed reply, or None if it was refused."""
    with contextlib.suppress(decoding.Garbled):
        return parse_reply(decode(data))


def read_as_load_event(data):
    with contextlib.suppress(Stopped, MachineTrouble):
        return Loading(_JOB, math.inf).load(lambda: _Repeater(data))
