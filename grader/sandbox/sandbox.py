"""One submission's sandbox: requests in, checked replies out."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grader.model.report import Verdict
from grader.sandbox.budget import Budget
from grader.sandbox.interpreter import switched_off
from grader.sandbox.job import Job, ProvidedFiles
from grader.sandbox.loading import Loading
from grader.sandbox.process import Process
from grader.sandbox.wire.decoding import Garbled
from grader.sandbox.wire.replies import Reply, Stopped, parse_reply
from grader.submission.model import Submission

if TYPE_CHECKING:
    from grader.sandbox.forking import ForkingLauncher, Host
    from grader.sandbox.plain import PlainLauncher, PlainProcess

    Launcher = ForkingLauncher | PlainLauncher

Decode = Callable[[bytes], Any]


def start_launcher(private: Sequence[Path] = ()) -> Launcher:
    """`private` names what student code must not read, beyond what it never can."""
    if hasattr(os, "fork") and "fork" not in switched_off():
        from grader.sandbox.forking import ForkingLauncher

        return ForkingLauncher(private)
    from grader.sandbox.plain import PlainLauncher

    return PlainLauncher()


class Sandbox:
    """Starts processes only as they are needed. `trusted` is for the reference alone."""

    def __init__(
        self,
        launcher: Launcher,
        provided: ProvidedFiles,
        submission: Submission,
        deadline: float,
        trusted: bool = False,
    ) -> None:
        self.submission = submission
        self._launcher = launcher
        self._provided = provided
        self._limits = provided.assignment.limits
        self._deadline = deadline
        self._trusted = trusted
        # Keyed by whether they serve whole-program runs.
        self._loadings: dict[bool, Loading] = {}
        self._hosts: dict[bool, Host | PlainProcess] = {}
        self._worker: Process | None = None
        self.renew_budget()

    def renew_budget(self) -> None:
        limits = self._limits
        self.budget = Budget(limits.cpu_seconds, limits.wall_seconds, self._deadline)

    @property
    def has_loaded(self) -> bool:
        return False in self._loadings

    def loading(self, whole: bool = False) -> Loading:
        if whole not in self._loadings:
            job = Job(self.submission, self._provided, whole=whole, trusted=self._trusted)
            self._loadings[whole] = Loading(job, self._limits, self._deadline)
        return self._loadings[whole]

    def load(self, whole: bool = False) -> Host | PlainProcess:
        """The host, loaded now if it is not yet. Raises Stopped if it cannot be."""
        if whole not in self._hosts or not self._hosts[whole].alive:
            self._hosts[whole] = self.loading(whole).load(
                lambda: self._launcher.start_host(self._limits, self._trusted)
            )
        return self._hosts[whole]

    def _start_worker(self, whole: bool) -> Process:
        try:
            return self.load(whole).start_worker()
        except Stopped:  # the last test may have taken the host down with it
            return self.load(whole).start_worker()

    def exchange(
        self,
        request: bytes,
        count: int,
        decode: Decode,
        *,
        program: bool = False,
        ask: Callable[[str], bytes] | None = None,
    ) -> list[Reply]:
        """A reply for each of the request's `count` cases, or fewer if the last is "stopped"."""
        replies: list[Reply] = []
        worker = None
        try:
            if program:
                worker = self._start_worker(whole=True)
            else:
                if self._worker is None or not self._worker.alive:
                    self._worker = self._start_worker(whole=False)
                worker = self._worker
            worker.send(request)
            for reply in self._replies(worker, count, decode, ask):
                replies.append(reply)
            if program:
                replies[0].seen["stderr"] = worker.standard_error()
        except Stopped as stopped:
            replies.append(Reply("stopped", stopped, stopped.printed, {}))
        finally:
            if worker and (program or len(replies) < count):
                worker.close()
        return replies

    def _replies(
        self, worker: Process, count: int, decode: Decode, ask: Callable[[str], bytes] | None
    ) -> Iterator[Reply]:
        while count:
            message = worker.receive(self.budget, count - 1)
            if not self.budget.has_room_for(message):
                raise worker.stop(Verdict.TOO_MUCH_OUTPUT, "bulk", locate=False)
            try:
                outcome, value, printed, seen = parse_reply(decode(message))
                if outcome == "asks" and ask is None:
                    raise Garbled("nobody offered to answer")
            except Garbled:
                raise worker.stop(Verdict.CRASHED, "garbled") from None
            if outcome == "raised":
                worker.stop_if_out_of_memory(value)
            if outcome == "asks" and ask:
                worker.send(ask(value))
            else:
                count -= 1
                yield Reply(outcome, value, worker.take_printed(printed), seen)

    def end_worker(self) -> None:
        """The next request finds the file freshly loaded, in a fresh folder."""
        if self._worker:
            self._worker.close()
            self._worker = None
            if self._hosts[False].alive:
                self._hosts[False].prepare_worker()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        for host in self._hosts.values():
            host.close()
