"""A warm, clean interpreter that forks a host for each submission, and ends it.

It never runs or even sees student code, so a fork of it holds nothing worth reading. When the judge
goes away, however abruptly, the launcher ends every host and removes their folders.
"""

from __future__ import annotations

import _socket
import builtins
import gc
import marshal
import os
import signal
import sys

from . import confine, host, scratch
from .channel import receive_descriptors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Launcher:
    def __init__(self, link: _socket.socket, root: str) -> None:
        self._link = link
        self._root = root
        self._folders: dict[int, str] = {}
        self._started = 0

    def serve(self) -> None:
        try:
            while True:
                message, descriptors = receive_descriptors(self._link)
                if not message:
                    return
                order = marshal.loads(message)
                answer = self._start(order, descriptors) if descriptors else self._stop(order)
                self._link.send(marshal.dumps(answer))
        except ConnectionError:
            return
        finally:
            for pid in list(self._folders):
                self._stop(pid)
            os.rmdir(self._root)

    def _start(self, order: dict[str, Any], descriptors: list[int]) -> int:
        self._started += 1
        folder = os.path.join(self._root, str(self._started))
        os.mkdir(folder, 0o700)
        pid = os.fork()
        if pid == 0:
            try:
                self._link.close()
                os.setpgid(0, 0)
                os.chdir(folder)
                os.environ.update(HOME=folder, TMPDIR=folder)
                confine.host(order, folder)
                control, output, errors, trace = descriptors
                host.run_forking(control, output, errors, trace, folder)
            finally:
                os._exit(1)
        os.setpgid(pid, pid)
        for fd in descriptors:
            os.close(fd)
        self._folders[pid] = folder
        return pid

    def _stop(self, pid: int) -> int:
        """End a host and all it started. Returns its exit code."""
        try:
            os.killpg(pid, signal.SIGKILL)
        except (ProcessLookupError, PermissionError):  # macOS, for a group of zombies
            os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        folder = self._folders.pop(pid)
        os.chmod(folder, 0o700)
        scratch.empty(folder)
        os.rmdir(folder)
        return code


def _leave(code: object = None) -> None:
    raise SystemExit(code)


def main(settings: dict[str, Any]) -> None:
    """The entry point of the new interpreter, which starts without `site`."""
    sys.path += settings["libraries"]
    vars(builtins).update(exit=_leave, quit=_leave)
    sys.dont_write_bytecode = True
    if "plain" in settings:
        confine.limit_resources(settings["memory_bytes"], settings["file_bytes"])
        host.run_plain(*settings["plain"])
        return
    gc.freeze()
    _Launcher(_socket.socket(fileno=settings["link"]), settings["root"]).serve()
    os._exit(0)
