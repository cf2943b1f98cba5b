"""`random`, imported so that a fork keeps its state, and a seed set at import still holds."""

import os
from types import ModuleType


def _import_random() -> ModuleType:
    real = getattr(os, "register_at_fork", None)
    vars(os)["register_at_fork"] = lambda **hooks: None
    try:
        return __import__("random")
    finally:
        del vars(os)["register_at_fork"]
        if real:
            vars(os)["register_at_fork"] = real


random = _import_random()
