"""Finding an object that claims to be equal to everything, and so would pass any comparison."""

from __future__ import annotations

from collections import deque

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

ATOMS = frozenset({int, float, bool, complex, str, bytes, type(None)})
_MAX_VISITS = 20_000
_STRANGERS = ("\0no answer\0", -738_492_015_113, -7384.92015113, ["\0no answer\0"])


def _says_yes(answer: object, value: object) -> bool:
    """An array or an expression, which a class may well build from `==`, is no claim."""
    return answer is value or (type(answer) in ATOMS and bool(answer))


def equals_everything(value: Any) -> bool:
    for stranger in (object(), *_STRANGERS):
        try:
            if _says_yes(value == stranger, value):
                return True
        except Exception:
            continue
    try:  # `assertAlmostEqual` subtracts
        return all(abs(value - number) == 0 for number in _STRANGERS[1:3])
    except Exception:
        return False


def find_impostor(values: Iterable[Any], is_suspect: Callable[[type], bool]) -> Any | None:
    """One among `values`, or inside them. Only objects of suspect classes are asked."""
    waiting = deque(values)
    seen: set[int] = set()
    while waiting and len(seen) < _MAX_VISITS:
        value = waiting.popleft()
        kind = type(value)
        if kind in ATOMS or id(value) in seen:
            continue
        seen.add(id(value))
        parts: Iterable[Any] = ()
        if is_suspect(kind):
            if equals_everything(value):
                return value
            parts = (
                object.__getattribute__(value, "__dict__").values() if kind.__dictoffset__ else ()
            )
        for base in (list, tuple, deque, dict):
            if issubclass(kind, base):
                parts = dict.values(value) if base is dict else [*base.__iter__(value)]
        if not ATOMS.issuperset(map(type, parts)):
            waiting.extend(parts)
    return None
