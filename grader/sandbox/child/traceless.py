"""Proving that a call leaves no trace, so that its process is as good as a new one afterwards.

Such a function can reach nothing but its arguments, constants, and others like itself.
"""

from __future__ import annotations

import builtins
import math
import sys
from opcode import opmap
from types import BuiltinFunctionType, CodeType, FunctionType

if sys.platform != "win32":
    import resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Memory that cannot be reached may still be held, as by an inner function that calls itself.
SPARE_BYTES = 8 << 20
_COROUTINE = 0x80  # a flag of code. One that is never awaited prints a warning
_ATOMS = (str, bytes, int, float, complex, bool, range, type(None))
_REACHING_OUT = "STORE_GLOBAL DELETE_GLOBAL STORE_ATTR DELETE_ATTR IMPORT_NAME LOAD_BUILD_CLASS"
_REACHES_OUT = frozenset(opmap[name] for name in _REACHING_OUT.split())
_COMPUTING = """
    abs all any bin bool chr dict divmod enumerate filter float format frozenset hex int isinstance
    iter len list map max min next oct ord pow range repr reversed round set slice sorted str sum
    tuple type zip
"""
# Those of built-in functions and errors, of plain values' methods, and in `math`.
HARMLESS_NAMES = frozenset(
    name
    for name in (
        *_COMPUTING.split(),
        *(name for name in vars(builtins) if name.endswith(("Error", "Exception", "Iteration"))),
        *(name for owner in (str, list, dict, set, int, float, math) for name in dir(owner)),
    )
    if name[0] != "_"
)


def leaves_no_trace(function: Any, proved: set[int]) -> bool:
    """`proved` has the ids of functions that need no second look, until this first says no."""
    if type(function) is not FunctionType or function.__closure__ or vars(function):
        return False
    if id(function) in proved:
        return True
    proved.add(id(function))
    reached = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if type(each) is CodeType]
        if code.co_flags & _COROUTINE or not _REACHES_OUT.isdisjoint(code.co_code[::2]):
            return False
        for name in code.co_names:
            if name in function.__globals__ and name[:2] != "__":
                reached.append(function.__globals__[name])
            elif name not in HARMLESS_NAMES:
                return False
    for value in reached:
        if type(value) is tuple or type(value) is frozenset:
            reached += value
        elif not (type(value) in _ATOMS or is_math(value) or leaves_no_trace(value, proved)):
            return False
    return True


def peak_bytes() -> int:
    """The most memory that this process has held."""
    if sys.platform == "win32":  # where no process is kept
        return 0
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


def is_math(value: Any) -> bool:
    return value is math or (type(value) is BuiltinFunctionType and value.__self__ is math)
