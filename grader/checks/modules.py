"""The `student`, `reference` and `oracle` objects, and what `import calculator` gives a suite."""

from __future__ import annotations

import dis
import sys
from types import ModuleType
from typing import Any

from grader.checks import boundary
from grader.checks.callers import called_by_framework, called_by_suite
from grader.checks.calls import Case
from grader.checks.connection import Remote
from grader.checks.context import StudentHalt, current, is_running
from grader.checks.deferrals import deferred
from grader.checks.exceptions import exception_class
from grader.checks.handles import NotDefinedError, Proxy, result_of

ORACLE = "oracle"
STAR = "*"  # in a trial's touched names, after `from module import *`
RERUN = "<rerun>"  # likewise, after importing the file in order to run it
_READABLE_DUNDERS = ("__all__", "__doc__", "__author__", "__version__")


def _is_library(value: Any, theirs: Any) -> bool:
    """Whether the suite's value is a module that the student imports too, or `StringIO`."""
    if type(value) is ModuleType:
        return bool(theirs[0] == "value")
    return isinstance(value, type) and value.__module__.lstrip("_") == "io"


class ModuleProxy(ModuleType):
    """Bound late: each use goes to whichever submission is being graded then."""

    _of_reference: bool
    _imported: bool

    def __init__(self, name: str, *, of_reference: bool = False, imported: bool = False) -> None:
        super().__init__(name)
        vars(self).update(_of_reference=of_reference, _imported=imported)

    @property
    def _remote(self) -> Remote:
        return current().reference if self._of_reference else current().student

    def _proxy(self, name: str) -> Proxy:
        return Proxy(self._remote, (self.__name__, name), name, writes_back=self._imported)

    def __getattribute__(self, name: str) -> Any:
        if name == "__doc__" and called_by_suite():
            raise AttributeError(name)  # Python goes on to __getattr__
        return ModuleType.__getattribute__(self, name)

    def __dir__(self) -> list[str]:
        if called_by_framework() or not is_running():
            return []
        current().touched.add(STAR)
        return list(self._remote.describe(self.__name__))

    def __getattr__(self, name: str) -> Any:
        caller = sys._getframe(1)
        probing = called_by_framework() and caller.f_globals["__name__"] != "unittest.mock"
        if (name.startswith("__") and name not in _READABLE_DUNDERS) or probing or not is_running():
            raise AttributeError(name)
        trial, remote = current(), self._remote
        if not self._of_reference:
            trial.touched.add(STAR if name == "__all__" else name)
        try:
            names = remote.describe(self.__name__)
        except StudentHalt as halt:
            if not trial.collecting:
                raise
            trial.latched = None
            return [] if name == "__all__" else deferred(halt.call)
        if name == "__all__":
            required = (required.top_level_name for required in remote.assignment.required)
            # The student's `import sys` must not take the place of the suite's own.
            own = {key for key in names if _is_library(caller.f_globals.get(key), names[key])}
            wanted = dict.fromkeys([*names, *required])
            return [each for each in wanted if each[:1] != "_" and each not in own]
        kind, details = names.get(name, ("value", ()))
        if kind == "exception":
            return exception_class(details)
        if kind == "class":
            return self._proxy(name)._adopt(remote.class_named(self.__name__, name, details))
        if kind != "value":
            return self._proxy(name)
        (call,) = self._proxy(name)._send("get", [Case()])
        instruction = dis.opname[caller.f_code.co_code[caller.f_lasti]]
        if call._reply.outcome == "missing" and "CALL" in instruction:  # hasattr or getattr
            raise NotDefinedError(call, self.__name__, name)
        value = self._proxy(name)._adopt(result_of(call, remote))
        if self._imported:
            boundary.link(self._proxy(name), value)
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__"):
            vars(self)[name] = value
        else:
            module = Proxy(self._remote, (self.__name__,), self.__name__)
            module._apply("setattr", module, name, value)

    def __delattr__(self, name: str) -> None:
        module = Proxy(self._remote, (self.__name__,), self.__name__)
        module._apply("delattr", module, name)
