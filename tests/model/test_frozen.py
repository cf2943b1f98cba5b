"""`@frozen` compares, hashes and shows as the standard library's frozen dataclasses do."""

import itertools
from dataclasses import dataclass, field, replace

from grader.model.frozen import frozen


def _point(decorate):
    @decorate
    class Point:
        x: int
        tags: list = field(default_factory=list, hash=False)
        note: str = field(default="", compare=False)
        y: int = field(default=0, repr=False)

    return Point


def _behaviour(kind):
    points = [kind(*values) for values in itertools.product((0, 1), ([], [1]), "ab", (0, 1))]
    equal = [a == b for a, b in itertools.product(points, repeat=2)]
    return equal, [*map(hash, points)], [*map(repr, points)], repr(replace(points[0], x=5))


def test_it_behaves_as_the_standard_one():
    assert _behaviour(_point(frozen)) == _behaviour(_point(dataclass(frozen=True)))


def test_two_classes_are_never_equal():
    first, second = (frozen(type(name, (), {})) for name in "AB")
    assert first() == first() != second()
    assert len({first(), first(), second()}) == 2
