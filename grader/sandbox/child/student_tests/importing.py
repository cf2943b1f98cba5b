"""The end that holds the tests: what `import` gives them in place of the student's own file."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Collection, Mapping
from types import ModuleType
from typing import Any

from ..inside.sketch import sketch
from ..seeded import random
from .peer import Peer
from .proxies import ProxyClass


class Tester(Peer):
    # What the running test has called, if it is one function, and with what, if it was once.
    called: tuple[str, Any] | None = None

    def request(
        self, operation: str, target: Any, name: str, args: Any = (), kwargs: Any = None
    ) -> Any:
        if name == "__call__":
            label = (
                target.__name__ if isinstance(target, type) else vars(target).get("__name__", "")
            )
            if self.called is None:
                self.called = label, sketch(args)
            else:
                self.called = label * (label == self.called[0]), ()
        return super().request(operation, target, name, args, kwargs)

    def perform(self, operation: str, target: Any, name: str, args: Any, kwargs: Any) -> Any:
        if operation == "keyboard":
            return (builtins.input if name == "input" else getattr(sys.stdin, name))(*args)
        return super().perform(operation, target, name, args, kwargs)

    def share_seeds(self) -> None:
        """A test that seeds `random` means to seed the code that it tests too."""
        real = random.seed

        def seed(*args: Any, **kwargs: Any) -> None:
            real(*args, **kwargs)
            self.request("seed", None, "", (random.getstate(),))

        vars(random)["seed"] = seed

    def offer_modules(self, public: Mapping[str, Collection[str]]) -> None:
        for name in sorted(public):
            parts = name.split(".")
            for depth in range(1, len(parts) + 1):
                dotted = ".".join(parts[:depth])
                if dotted == name or dotted not in sys.modules:
                    sys.modules[dotted] = _module(self, dotted, public.get(dotted, ()))
                if depth > 1:
                    vars(sys.modules[dotted.rpartition(".")[0]])[parts[depth - 1]] = sys.modules[
                        dotted
                    ]


def _module(peer: Peer, module: str, names: Collection[str]) -> ModuleType:
    class Tested(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name == "__all__":  # so that only a test which needs a missing name fails
                return [each for each in names if hasattr(self, each)]
            if name not in names:
                raise AttributeError(f"{name} is not in the handout, so a test cannot use it")
            value = peer.request("get", module, name)
            if isinstance(type(value), ProxyClass) and callable(value):
                vars(value)["__name__"] = name
            return value

        def __setattr__(self, name: str, value: Any) -> None:
            if name in names:
                peer.request("set", module, name, (value,))
            elif name == "input":  # as `patch("post.input")` does
                vars(self)[name] = getattr(builtins, name)
                setattr(builtins, name, value)
            else:
                vars(self)[name] = value

        def __delattr__(self, name: str) -> None:
            if name in names:
                peer.request("delete", module, name)
            elif name == "input":
                setattr(builtins, name, vars(self).pop(name))
            else:
                super().__delattr__(name)

        def __dir__(self) -> list[str]:
            return sorted(names)

    made = Tested(module)
    vars(made)["__path__"] = []
    return made
