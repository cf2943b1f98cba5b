"""A program's input, given a line at a time as a terminal gives it, so that each read is seen."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MOST_READS = 2000  # the rest of a long input goes in bulk, which is much faster


class Keyboard:
    """Once `text` is used up, `wait` gives the next line, or None for the end of the input."""

    def __init__(
        self, text: str, printed: Callable[[], int], wait: Callable[[], str | None] | None
    ) -> None:
        self.reads: list[list[int]] = []  # for each: the bytes printed before it, and its size
        self._data, self._at, self._line_end = text.encode(), 0, 0
        self._printed, self._wait = printed, wait

    def read(self, most: int) -> bytes:
        if self._at == self._line_end:
            self._start_line()
        data = self._data[self._at : min(self._at + most, self._line_end)]
        self._at += len(data)
        return data

    def _start_line(self) -> None:
        if self._at == len(self._data) and self._wait:
            line = self._wait()
            self._wait = None if line is None else self._wait
            self._data += (line or "").encode()
        self._line_end = len(self._data)
        if len(self.reads) < _MOST_READS:
            self._line_end = self._data.find(b"\n", self._at) + 1 or len(self._data)
            self.reads.append([self._printed(), self._line_end - self._at])
