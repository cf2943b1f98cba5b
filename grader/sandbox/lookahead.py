"""One test's requests to student code: those sent before it made them, and a record of them all."""

from __future__ import annotations

import json
import marshal
from collections import deque
from hashlib import sha256
from itertools import repeat
from typing import NamedTuple

from grader.sandbox.budget import Budget
from grader.sandbox.process import Process
from grader.sandbox.wire.replies import Stopped

Heard = tuple[bytes, int, bytes]  # a request, its count of cases, and a hash of the replies
_MOST_BYTES = 1 << 20


class Sent(NamedTuple):
    request: bytes
    worker: Process
    messages: deque[bytes | Stopped]  # what has come back so far


class Lookahead:
    def __init__(self) -> None:
        self.heard: list[Heard] | None = []  # None once the test has had more than plain answers
        self._sent: deque[Sent] = deque()
        self._strayed = False

    @property
    def was_in_vain(self) -> bool:
        """Whether the test did not go on to make the requests that were sent ahead of it."""
        return self._strayed or bool(self._sent)

    def send(self, worker: Process, budget: Budget, request: bytes, count: int) -> bytes | None:
        """The hash of the replies, or None at the first that is not plain."""
        messages: deque[bytes | Stopped] = deque()
        self._sent.append(Sent(request, worker, messages))
        worker.send(request)
        plain: list[bytes] = []
        size = 0
        while to_come := count - len(plain):
            try:
                some = worker.receive_some(budget, to_come, to_come - 1)
            except Stopped as stopped:
                messages.append(stopped)
                return None
            messages += some
            if (size := size + sum(map(len, some))) > _MOST_BYTES or not _are_plain(some):
                return None
            plain += some
        return _hash_of(plain)

    def take(self, request: bytes) -> Sent | None:
        """If it is the next that was sent."""
        return self._sent.popleft() if self._sent and self._sent[0].request == request else None

    def record(self, request: bytes, count: int, messages: list[bytes]) -> None:
        if self.heard is not None and len(messages) == count and _are_plain(messages):
            self.heard.append((request, count, _hash_of(messages)))
        else:
            self.heard = None

    def give_up(self) -> None:
        self._strayed, self.heard = self.was_in_vain, None
        self._sent.clear()


def _are_plain(messages: list[bytes]) -> bool:
    """Values were returned, and the process has printed nothing: the messages are all there is."""
    if not all(map(bytes.startswith, messages, repeat(b'["returned",'))):
        return False
    try:
        return all(json.loads(each)[2] == 0 for each in messages if each[-8:] != b",0,null]")
    except (ValueError, IndexError, RecursionError):
        return False


def _hash_of(messages: list[bytes]) -> bytes:
    return sha256(marshal.dumps(messages, 2)).digest()  # that version does not mark shared objects
