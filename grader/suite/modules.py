"""The `student`, `reference` and `oracle` objects, and what `import calculator` gives a suite."""

from __future__ import annotations

import dis
import sys
from types import ModuleType
from typing import Any

from grader.suite import boundary
from grader.suite.calls import Case
from grader.suite.mirrors import exception_class
from grader.suite.proxies import ClassProxy, Proxy, called_by_framework, deferred, result_of
from grader.suite.remote import Remote
from grader.suite.trial import StudentHalt, current, is_running

ORACLE = "oracle"
STAR = "*"  # in a trial's touched names, after `from module import *`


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

    def _proxy(self, name: str, kind: type[Proxy] = Proxy, methods: Any = ()) -> Proxy:
        return kind(self._remote, (self.__name__, name), name, None, methods, self._imported)

    def __getattr__(self, name: str) -> Any:
        caller = sys._getframe(1)
        probing = called_by_framework() and caller.f_globals["__name__"] != "unittest.mock"
        if (name.startswith("__") and name != "__all__") or probing or not is_running():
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
            return [each for each in dict.fromkeys([*names, *required]) if each[0] != "_"]
        kind, details = names.get(name, ("value", ()))
        if kind == "exception":
            return exception_class(details)
        if kind != "value":
            return self._proxy(name, ClassProxy if kind == "class" else Proxy, details)
        (call,) = self._proxy(name)._send("get", [Case()])
        instruction = dis.opname[caller.f_code.co_code[caller.f_lasti]]
        if call._reply.outcome == "missing" and "CALL" in instruction:  # hasattr or getattr
            raise AttributeError(name)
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
