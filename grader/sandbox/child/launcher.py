"""A warm, clean interpreter that forks a host for each submission, watches it, and ends it.

It never runs or even sees student code, so a fork of it holds nothing worth reading. When the judge
goes away, however abruptly, the launcher ends every host and removes their folders.
"""

from __future__ import annotations

import _socket
import builtins
import gc
import marshal
import os
import select
import signal
import sys
import time

from . import confine, host, scratch
from .channel import receive_descriptors
from .confine import Ward

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_CONFINED = b"confined"
_TICK_SECONDS = 0.02


class _Launcher:
    def __init__(self, settings: dict[str, Any], root: str) -> None:
        self._link = _socket.socket(fileno=settings["link"])
        self._root = root
        self._wards: dict[int, Ward] = {}
        self._started = 0
        self._next_look = 0.0
        self._poll = select.poll()
        self._poll.register(self._link, select.POLLIN)
        self._jail = None
        self._offenders: Callable[[list[Ward]], dict[int, str]] | None = None
        # Imported only where they can work.
        if any(settings["layers"].values()):
            from .jail import Jail

            self._jail = Jail(settings, root)
        if settings["layers"]["watchdog"]:
            from .watchdog import offenders

            self._offenders = offenders
        if settings["layers"]["broker"]:
            from .broker import answer

            self._answer = answer

    def serve(self) -> None:
        try:
            while True:
                self._await_order()
                message, descriptors = receive_descriptors(self._link)
                if not message:
                    return
                order = marshal.loads(message)
                answer = self._start(order, descriptors) if descriptors else self._stop(order)
                self._link.send(marshal.dumps(answer))
        except ConnectionError:
            return
        finally:
            for pid in list(self._wards):
                self._stop(pid)

    def _await_order(self) -> None:
        """Meanwhile, be the broker and the watchdog."""
        while True:
            watched = [ward for ward in self._wards.values() if not (ward.trusted or ward.offence)]
            wait = max(0, self._next_look - time.monotonic()) * 1000 if watched else None
            ready = dict(self._poll.poll(wait))
            if self._link.fileno() in ready:
                return
            for ward in self._wards.values():
                if ward.listener not in ready:
                    continue
                if ready[ward.listener] & select.POLLIN:
                    self._answer(ward.listener, ward.folder, ward.uid)
                else:
                    self._stop_listening(ward)
            if watched and time.monotonic() >= self._next_look:
                for pid, offence in (self._offenders(watched) if self._offenders else {}).items():
                    self._wards[pid].offence = offence
                    _kill_group(pid)
                self._next_look = time.monotonic() + _TICK_SECONDS

    def _stop_listening(self, ward: Ward) -> None:
        if ward.listener is not None:
            self._poll.unregister(ward.listener)
            ward.listener = None

    def _start(self, order: dict[str, Any], descriptors: list[int]) -> int | str:
        """The pid of a new, confined host, or what went wrong."""
        self._started += 1
        if all(ward.trusted for ward in self._wards.values()):
            self._next_look = time.monotonic() + _TICK_SECONDS
        ward = Ward(os.path.join(self._root, str(self._started)), **order)
        os.mkdir(ward.folder, 0o700)
        if self._jail and not ward.trusted and (claim := self._jail.claim_uid()):
            ward.uid = claim[0]
            ward.held.append(claim[1])
            os.chown(ward.folder, ward.uid, ward.uid)
        report, far_end = _socket.socketpair()
        ward.pid = os.fork()
        if ward.pid == 0:
            try:
                report.close()
                self._become_host(ward, descriptors, far_end)
            finally:
                os._exit(1)
        self._wards[ward.pid] = ward
        for fd in (*descriptors, far_end.detach()):
            os.close(fd)
        message, attached = receive_descriptors(report)
        if attached:
            ward.listener = attached[0]
            ward.held += attached
            self._poll.register(ward.listener, select.POLLIN)
            message = report.recv(1 << 12)
        report.close()
        if message == _CONFINED:
            return ward.pid
        self._stop(ward.pid)
        return message.decode(errors="replace") or "the new process died"

    def _become_host(self, ward: Ward, descriptors: list[int], report: _socket.socket) -> None:
        jail = None if ward.trusted else self._jail
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            self._link.close()
            for other in (ward, *self._wards.values()):
                for fd in other.held:
                    os.close(fd)
            os.setpgid(0, 0)
            os.chdir(ward.folder)
            os.environ.update(HOME=ward.folder, TMPDIR=ward.folder, USER="student")
            if jail:
                jail.enter(ward.folder, ward.uid, report)
            confine.limit_resources(ward.memory_bytes, ward.file_bytes)
        except Exception as error:
            report.send(f"{type(error).__name__}: {error}".encode(errors="replace"))
            return
        report.send(_CONFINED)
        report.close()
        confine_worker = jail.enter_as_worker if jail else lambda: None
        host.run_forking(descriptors, ward.folder, ward.memory_bytes, confine_worker)

    def _stop(self, pid: int) -> int | str:
        """End a host and all it started. Returns its exit code, or its offence."""
        _kill_group(pid)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        try:
            while True:  # on Linux its orphans are now the launcher's children
                os.waitpid(-pid, 0)
        except ChildProcessError:
            pass
        ward = self._wards.pop(pid)
        self._stop_listening(ward)
        os.chmod(ward.folder, 0o700)
        scratch.empty(ward.folder)
        os.rmdir(ward.folder)
        for fd in ward.held:
            os.close(fd)
        return ward.offence or code


def _kill_group(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)  # first, or it might report its worker's death as the cause
    try:
        os.killpg(pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):  # macOS, for a group of zombies
        return


def _leave(code: object = None) -> None:
    raise SystemExit(code)


def main(settings: dict[str, Any]) -> None:
    """The entry point of the new interpreter, which starts without `site`."""
    sys.path += settings["libraries"]
    vars(builtins).update(exit=_leave, quit=_leave)
    if "plain" in settings:
        sys.dont_write_bytecode = True
        confine.limit_resources(settings["memory_bytes"], settings["file_bytes"])
        host.run_plain(*settings["plain"])
        return
    signal.signal(signal.SIGTERM, lambda number, frame: _leave(1))
    # Made here, since a judge that made it could be killed before anyone knew to remove it.
    root = os.path.join(settings["scratch_parent"], f"grader-{os.urandom(6).hex()}")
    os.mkdir(root, 0o700)
    try:
        launcher = _Launcher(settings, root)
        sys.dont_write_bytecode = True
        gc.freeze()
        launcher.serve()
    finally:
        scratch.empty(root)
        os.rmdir(root)
    os._exit(0)
