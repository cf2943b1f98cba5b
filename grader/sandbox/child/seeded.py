"""`random`, imported so that a fork keeps its state, and a seed set at import still holds."""

import os
import sys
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


def fix_chance(seed: int) -> None:
    """For a run of a program, which may itself ask for a seed from the system."""
    seed_with, seeds = random.Random.seed, random.Random(f"further seeds from {seed}")
    shared = random.random.__self__

    def fixed_seed(self: object, a: object = None, version: int = 2) -> None:
        if a is not None or self is not shared:
            seed_with(self, seeds.getrandbits(64) if a is None else a, version)

    random.seed(seed)
    random.Random.seed = fixed_seed
    vars(random)["seed"] = shared.seed
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed % 2**32)
