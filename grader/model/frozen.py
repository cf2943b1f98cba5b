"""`@frozen`: a dataclass that is compared and hashed by value, and is quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which would be a fifth of the time
that grading one file takes. This compiles one, and leaves it to mypy to forbid assignment.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**settings):
        return lambda function: function


_Class = TypeVar("_Class")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[_Class]) -> type[_Class]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or one is made from its signature
    made: Any = dataclass(cls, eq=False, repr=False)
    compared = [each for each in fields(made) if each.compare]
    values = _getter([each.name for each in compared])
    hashed = _getter([each.name for each in compared if each.hash is not False])

    def equals(self: object, other: object) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    made.__eq__, made.__hash__ = equals, lambda self: hash(hashed(self))
    made.__repr__ = vars(cls).get("__repr__", _shown)
    return cls


def _getter(names: list[str]) -> Callable[[object], object]:
    return attrgetter(*names) if names else lambda self: ()


def _shown(self: Any) -> str:
    parts = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(parts)})"
