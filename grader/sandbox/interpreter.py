"""Starting the clean interpreter that student code runs in."""

from __future__ import annotations

import os
import site
import subprocess
import sys
from pathlib import Path
from typing import Any

from grader.model.assignment import Limits
from grader.sandbox.process import FILE_LIMIT_FACTOR

# This package is imported under a name of its own, so that `grader` itself is not.
_BOOT = """\
import sys
sys.path[:] = filter(None, sys.path)
package = sys.modules["_sandbox"] = type(sys)("_sandbox")
package.__path__ = [{folder!a}]
from _sandbox.child.launcher import main
main({settings!a})
"""


def switched_off() -> frozenset[str]:
    """Protections, and `fork`, that the project's own tests have turned off."""
    return frozenset(filter(None, os.environ.get("GRADER_SANDBOX_OFF", "").split(",")))


def resource_limits(limits: Limits) -> dict[str, Any]:
    return {
        "memory_bytes": limits.memory_mb << 20,
        "file_bytes": limits.output_kb * FILE_LIMIT_FACTOR << 10,
    }


def start_interpreter(settings: dict[str, Any], **options: Any) -> subprocess.Popen[bytes]:
    settings = {"libraries": site.getsitepackages(), **settings}
    boot = _BOOT.format(folder=str(Path(__file__).parent), settings=settings)
    # -I would ignore the hash seed, so the environment is emptied instead.
    environment = {
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "MALLOC_ARENA_MAX": "1",  # or each thread reserves 64 MB of the memory limit
        **{key: os.environ[key] for key in ("SYSTEMROOT", "LD_LIBRARY_PATH") if key in os.environ},
    }
    # On Windows a virtual environment's python.exe is a wrapper, which a kill would not get past.
    python = getattr(sys, "_base_executable", "") if os.name == "nt" else ""
    command = [python or sys.executable, "-S", "-W", "ignore", "-c", boot]
    return subprocess.Popen(command, env=environment, **options)
