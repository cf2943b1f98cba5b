"""One test's requests to student code: those sent before it made them, and a record of them all."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Sequence
from hashlib import sha256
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
        plain, size = [], 0
        for to_come in reversed(range(count)):
            try:
                message = worker.receive(budget, to_come)
            except Stopped as stopped:
                messages.append(stopped)
                return None
            messages.append(message)
            if (size := size + len(message)) > _MOST_BYTES or not _is_plain(message):
                return None
            plain.append(message)
        return _hash_of(plain)

    def take(self, request: bytes) -> Sent | None:
        """If it is the next that was sent."""
        return self._sent.popleft() if self._sent and self._sent[0].request == request else None

    def record(self, request: bytes, count: int, messages: Sequence[bytes]) -> None:
        if self.heard is not None and len(messages) == count and all(map(_is_plain, messages)):
            self.heard.append((request, count, _hash_of(messages)))
        else:
            self.heard = None

    def give_up(self) -> None:
        self._strayed, self.heard = self.was_in_vain, None
        self._sent.clear()


def _is_plain(message: bytes) -> bool:
    """A value was returned, and the process has printed nothing: the message is all there is."""
    if not message.startswith(b'["returned",'):
        return False
    try:
        return message.endswith(b",0,null]") or json.loads(message)[2] == 0
    except (ValueError, IndexError, RecursionError):
        return False


def _hash_of(messages: Sequence[bytes]) -> bytes:
    return sha256(ascii([*map(len, messages)]).encode() + b"".join(messages)).digest()
