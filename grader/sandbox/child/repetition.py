"""Catching a loop in a state that it was in before, which proves that it can never end.

Now and then a few lines are traced. `analysis/endless.py` says which loops, and which variables.
"""

from __future__ import annotations

import _thread
import signal
import sys
import time

from .observe import Counted
from .traceless import HARMLESS_NAMES, is_math, leaves_no_trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import FrameType
    from typing import Any

_SECONDS_BETWEEN_LOOKS = 0.03
_LINES_IN_A_LOOK = 300
_WORK_IN_ALL = 20_000  # items of lists, which take less than `LOOKING_SECONDS`
_ITEMS_IN_A_LINE = 4  # as much work as tracing one
_TIMES_THE_SAME = 3
_ATOMS = (str, bytes, int, bool, range, type(None), Counted)
_CONTAINERS = (list, tuple, dict)
_UNSET = object()


class _Unknowable(Exception):
    """A value may hold more than can be seen, or there is too much of it."""


class LoopWatch:
    def __init__(
        self,
        loops: Sequence[tuple[Any, ...]],
        catching: Sequence[tuple[str, int, int]],
        give_up: Callable[[], None],
    ) -> None:
        self._loops, self._catching, self._give_up = loops, catching, give_up
        self._anchored = {(loop[0], loop[3]): loop for loop in loops if loop[3]}
        self._work_left, self._lines_left = _WORK_IN_ALL, 0
        # By frame and loop, how often each state has been seen since the loop was entered.
        self._seen: dict[FrameType, dict[tuple[int, int], dict[Any, int]]] = {}

    def start(self, has_timer: bool) -> None:
        """A thread stands in for the timer where there is no fork."""
        if not self._loops:
            return
        number = getattr(signal, "SIGBREAK", None) or signal.SIGVTALRM
        signal.signal(number, self._look)
        if has_timer:
            self.start_in_fork()
        else:
            _thread.start_new_thread(self._keep_asking, (number,))

    def start_in_fork(self) -> None:
        """Which has kept the signal's handler, and lost the timer."""
        self._work_left = _WORK_IN_ALL
        if self._loops:
            signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_LOOKS)

    def _keep_asking(self, number: signal.Signals) -> None:
        while self._work_left > 0:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            _thread.interrupt_main(number)

    def _look(self, number: int, frame: FrameType | None) -> None:
        if self._work_left <= 0 or sys.gettrace():
            return
        stack = []
        while frame:
            stack.append(frame)
            frame = frame.f_back
        self._work_left -= len(stack)
        if _is_within(stack[:1], [loop for loop in self._loops if not loop[3]]):
            self._give_up()
        if _is_within(stack, self._loops) and not _is_within(stack, self._catching):
            self._lines_left = _LINES_IN_A_LOOK
            for each in stack:
                each.f_trace = self._notice
            sys.settrace(self._notice)

    def _notice(self, frame: FrameType, event: str, argument: object) -> Any:
        self._lines_left -= 1
        self._work_left -= _ITEMS_IN_A_LINE
        if event == "line" and self.repeats(frame):
            self._give_up()
        if self._lines_left > 0:
            return self._notice
        sys.settrace(None)
        self._seen.clear()
        return None

    def repeats(self, frame: FrameType) -> bool:
        """To be told of each line as it starts, with none left out."""
        try:
            return self._times_seen(frame) >= _TIMES_THE_SAME
        except _Unknowable:
            self._lines_left = 0
            return False

    def _times_seen(self, frame: FrameType) -> int:
        line, own = frame.f_lineno, self._seen.get(frame, {})
        for left in [lines for lines in own if not lines[0] <= line <= lines[1]]:
            del own[left]
        if not (loop := self._anchored.get((frame.f_code.co_filename, line))):
            return 0
        _, first, last, _, reads, sinks, stores = loop
        variables = {**frame.f_globals, **frame.f_locals}
        sunk = (variables.get(name, 0) for name in sinks)
        if any(type(value) not in (int, float, str, list, Counted) for value in sunk):
            raise _Unknowable
        for name in reads:
            if name not in variables and name in frame.f_builtins and name not in HARMLESS_NAMES:
                raise _Unknowable
        values = [variables.get(name, _UNSET) for name in reads]
        states = self._seen.setdefault(frame, {}).setdefault((first, last), {})
        glance = frame.f_lasti, *map(_at_a_glance, values)
        if glance not in states:  # as in nearly every loop that ends
            states[glance] = 1
            return 1
        # A function that it calls could read any variable that is not its own.
        may_call = all(name in frame.f_code.co_varnames for name in stores)
        state = glance, *self._in_full(values, may_call)
        states[state] = states.get(state, 0) + 1
        return states[state]

    def _in_full(self, values: list[Any], may_call: bool) -> Iterator[object]:
        """Every value within them, and which of those are one object."""
        places: dict[int, int] = {}
        for value in values:
            kind = type(value)
            if id(value) in places:
                yield places[id(value)]
                continue
            places[id(value)] = len(places)
            if kind in _CONTAINERS:
                self._work_left -= len(value)
                if self._work_left < 0:
                    raise _Unknowable
                values += [*value, *value.values()] if kind is dict else value
            elif not (
                kind in _ATOMS or kind is float or value is _UNSET or is_math(value)
            ) and not (may_call and leaves_no_trace(value, set())):
                raise _Unknowable
            yield _at_a_glance(value)


def _at_a_glance(value: Any) -> object:
    kind = type(value)
    if kind in _CONTAINERS:
        return kind, len(value)
    if kind is Counted or kind is float:  # comparing the first counts, and the second has -0.0
        return kind, repr(value)
    return kind, value if kind in _ATOMS else id(value)


def _is_within(stack: list[FrameType], spans: Sequence[tuple[Any, ...]]) -> bool:
    return any(
        frame.f_code.co_filename == span[0] and span[1] <= (frame.f_lineno or 0) <= span[2]
        for frame in stack
        for span in spans
    )
