"""Harmless code that needs a little of everything. If it fails, the machine is at fault."""

from __future__ import annotations

import contextlib
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grader.model.assignment import Assignment
from grader.sandbox.job import ProvidedFiles
from grader.sandbox.sandbox import Sandbox
from grader.sandbox.wire import decoding, values
from grader.sandbox.wire.messages import CallRequest
from grader.sandbox.wire.replies import Reply
from grader.submission import prepare

if TYPE_CHECKING:
    from grader.sandbox.sandbox import Launcher

_SOURCE = b"""
import os, threading

def answer(megabytes):
    with open("canary", "w") as file:
        print("x" * 1000, file=file)
    pipes = [os.pipe() for _ in range(20)]
    bytes(megabytes << 20)
    done = threading.Event()
    for _ in range(8):
        threading.Thread(target=done.wait).start()
    done.set()
"""


def call_once(sandbox: Sandbox, *arguments: Any) -> Reply:
    """Of the function `answer`, in the sandbox's main file."""
    target = [sandbox.submission.main.module, "answer"]
    request = CallRequest("call", target, [[[*arguments], None, None, None]], [])
    encoded = values.encode(list(request), lambda value: None)
    return sandbox.exchange(encoded, 1, decoding.decoder(lambda reference: None))[0]


def canary_trouble(launcher: Launcher, memory_mb: int) -> str:
    """What went wrong with it, or "" if nothing did."""
    limits = replace(Assignment.limits, cpu_seconds=10, memory_mb=memory_mb)
    blank = Assignment("canary", Path(os.devnull), "", "canary.py", limits=limits)
    sandbox = Sandbox(
        launcher, ProvidedFiles(blank), prepare({blank.file: _SOURCE}, blank), math.inf
    )
    with contextlib.closing(sandbox):
        reply = call_once(sandbox, max(0, memory_mb - 80) * 3 // 4)
    return "" if reply.outcome == "returned" else f"harmless code fails too: {reply.value}"
