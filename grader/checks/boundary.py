"""Making a direct call behave as it would in one process, or refusing where it cannot."""

from __future__ import annotations

import builtins
import io
import random
import sys
import zlib
from collections import Counter, OrderedDict, defaultdict, deque
from typing import TYPE_CHECKING, Any

from grader.checks.calls import Call, Case
from grader.checks.context import current, refuse

if TYPE_CHECKING:
    from grader.checks.connection import Remote
    from grader.checks.handles import Proxy

_real_input = builtins.input
_CONTAINERS = (list, dict, set, bytearray, deque, Counter, OrderedDict, defaultdict)


def _is_listening() -> bool:
    """The real stdout, which tests put back when they are done, is not for students' text."""
    return sys.stdout is not current().captured_stdout and sys.stdout is not sys.__stdout__


def pass_on_output(call: Call) -> None:
    if not call._by_reference and _is_listening():
        sys.stdout.write(call.printed)


def is_redirected() -> bool:
    typing = builtins.input is not _real_input or isinstance(sys.stdin, io.StringIO)
    return typing or (_is_listening() and not isinstance(sys.stdout, io.TextIOWrapper))


def is_mock() -> bool:
    return sys._getframe(2).f_globals.get("__name__") == "unittest.mock"


def _copied(value: Any) -> Any:
    kind = type(value)
    if kind is list or kind is tuple:
        return kind(map(_copied, value))
    if kind is dict:
        return {key: _copied(item) for key, item in value.items()}
    return value.copy() if kind in _CONTAINERS else value


def call_through(proxy: Proxy, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    trial, remote = current(), proxy._remote
    if remote.is_reference:
        return proxy._send("call", [Case(*args, kwargs=kwargs)])[0]
    if trial.foreign_patch:
        refuse(
            f"The test patches {trial.foreign_patch}, but student code runs in another process, "
            "where the patch has no effect. Only input, sys.stdin and sys.stdout can be patched."
        )
    watch = ["arguments"] if proxy._writes_back else []
    wants_stderr = isinstance(sys.stderr, io.StringIO)
    if wants_stderr or _is_listening():
        watch.append("stderr")
    if remote.awaits_seed and proxy._writes_back:
        remote.awaits_seed = False
        remote.send("call", (None, "random.setstate"), "random.setstate", [Case(random.getstate())])
    errors: list[BaseException] = []
    lines: list[Any] = []

    def ask(prompt: str) -> bytes:
        try:
            lines.append(input(prompt) if prompt else input())
            typed = remote.encode(lines[-1])
            trial.sent = zlib.crc32(typed, trial.sent)
            return typed
        except (EOFError, StopIteration):
            return remote.encode(None)
        except Exception as error:
            errors.append(error)
            return remote.encode(None)

    stdin, start = None, 0
    if builtins.input is not _real_input:
        watch.append("input")
    elif isinstance(sys.stdin, io.StringIO):
        start, stdin = sys.stdin.tell(), sys.stdin.read()
        watch.append("stdin")
    case = Case(*args, kwargs=kwargs, stdin=stdin)
    (call,) = proxy._send("call", [case], watch=watch, ask=ask if "input" in watch else None)
    if stdin:
        sys.stdin.seek(start + max(0, len(stdin) - call._reply.seen.get("unread", 0)))
    call.args, call.kwargs = _copied(args), _copied(kwargs)
    if lines:  # so that a failure shows what was typed
        call.stdin = "".join(f"{line}\n" for line in lines)
    if wants_stderr:
        sys.stderr.write(call._reply.seen.get("stderr", ""))
    if after := call._reply.seen.get("arguments"):
        for mine, theirs in zip(args, after[0], strict=False):
            _update(mine, theirs)
        for name, mine in kwargs.items():
            _update(mine, after[1].get(name))
    if errors:
        raise errors[0]
    return call


def link(source: Proxy, value: Any) -> None:
    """So that `stack.items.append(1)` reaches the student's object before its next use."""
    if type(value) in _CONTAINERS:
        current().links.append((source, value, _copied(value)))


def write_back_attributes(remote: Remote, forget: bool) -> None:
    trial = current()
    if remote.is_reference or not trial.links:
        return
    links, trial.links = trial.links, []
    for source, value, before in links:
        if value != before:
            remote.history += source._send("refill", [Case(_copied(value))])
    if not forget:  # after a call, the student's own may have moved on
        trial.links = [(source, value, _copied(value)) for source, value, _ in links[-20:]]


def _update(mine: Any, theirs: Any) -> None:
    if type(theirs) not in _CONTAINERS or not isinstance(mine, type(theirs)):
        return
    mine.clear()
    (getattr(mine, "extend", None) or mine.update)(theirs)
