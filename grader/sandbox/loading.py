"""Loading a submission once, and again without any statement that hangs or ends the process."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grader.model.assignment import Limits
from grader.model.report import Verdict
from grader.sandbox.budget import Budget
from grader.sandbox.job import Job, Statement
from grader.sandbox.wire import decoding
from grader.sandbox.wire.replies import (
    Raised,
    Stopped,
    Violation,
    of_type,
    parse_raised,
    parse_violations,
    shaped,
)

if TYPE_CHECKING:
    from grader.sandbox.forking import Host
    from grader.sandbox.plain import PlainProcess

_Key = tuple[str, int]
_SHORT_SHARE = 8  # once the load's time is used up, each further statement gets this fraction
_SKIP_STRAY_CODE_AFTER = 8  # restarts
_SKIP_ASSIGNMENTS_AFTER = 16
_GIVE_UP_AFTER = 24
_decode = decoding.decoder(lambda reference: None)


@dataclass(frozen=True)
class LoadFault:
    statement: Statement
    problem: Raised | Stopped
    waited_for_input: bool = False


class Loading:
    """Remembers what to skip, so that the time limit is paid once however often it loads."""

    def __init__(self, job: Job, limits: Limits, deadline: float) -> None:
        self._job = job
        self._limits = limits
        self._deadline = deadline
        self._skip: dict[_Key, str] = {}
        self._finished: set[_Key] = set()
        self._current: _Key | None = None
        self._used = 0.0
        self._restarts = 0
        self.hopeless: Stopped | None = None
        self.faults: dict[_Key, LoadFault] = {}
        self.violations: list[Violation] = []

    def load(self, start: Callable[[], Host | PlainProcess]) -> Host | PlainProcess:
        """A host with the file loaded, or Stopped if that cannot be had."""
        while not self.hopeless:
            host = start()
            try:
                self._follow(host)
            except Stopped as stopped:
                self._give_up_on_statement(stopped)
            except BaseException:
                host.close()
                raise
            else:
                return host
        raise self.hopeless

    def _give_up_on_statement(self, stopped: Stopped) -> None:
        self._restarts += 1
        key = self._current
        if key is None or stopped.verdict is Verdict.NOT_RUN or self._restarts > _GIVE_UP_AFTER:
            self.hopeless = stopped
            return
        self.faults[key] = LoadFault(self._job.statements[key], stopped)
        self._skip[key] = "exit" if stopped.reason == "exit" else "fault"
        if self._restarts >= _SKIP_STRAY_CODE_AFTER:
            keep_assignments = self._restarts < _SKIP_ASSIGNMENTS_AFTER
            for other, statement in self._job.statements.items():
                needed = statement.defines or (statement.assigns and keep_assignments)
                if not needed and other not in self._finished:
                    self._skip.setdefault(other, "fault")

    def _budget(self, key: _Key | None) -> Budget:
        seconds = self._limits.load_seconds
        untried = key and key not in self._finished and not self._job.statements[key].defines
        if untried and self._used >= seconds:
            seconds /= _SHORT_SHARE
        return Budget(seconds, self._limits.wall_seconds, self._deadline)

    def _follow(self, host: Host | PlainProcess) -> None:
        self._current = None
        host.send(self._job.message(self._skip))
        budget = self._budget(None)
        try:
            # Bounded, since a forged event must not buy more time.
            for _ in range(5 * len(self._job.statements) + 1):
                kind, *details = of_type(list, _decode(host.receive(budget)))
                if kind == "loaded":
                    self.violations = parse_violations(details[0])
                    return
                key = self._key(details[0])
                if kind == "running":
                    self._finished.update(filter(None, [self._current]))
                    self._used += budget.used
                    self._current, budget = key, self._budget(key)
                elif kind == "thread":
                    self._current = key
                    raise host.stop(Verdict.CRASHED, "thread")
                else:
                    _, fault, waited = shaped(details, list, dict, bool)
                    host.stop_if_out_of_memory(raised := parse_raised(fault))
                    self.faults[key] = LoadFault(self._job.statements[key], raised, waited)
        except Stopped:
            self._used += budget.used
            raise
        except (decoding.Garbled, ValueError, IndexError):
            pass
        raise host.stop(Verdict.CRASHED, "garbled")

    def _key(self, value: Any) -> _Key:
        module, index = shaped(value, str, int)
        if (module, index) not in self._job.statements:
            raise decoding.Garbled("no such statement")
        return module, index
