"""Making up further inputs like the author's, on which to compare an edit with the reference.

They may break a rule of the exercise that its cases do not show. So they are used only to withhold
an edit, and are never scored or shown.
"""

from __future__ import annotations

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from typing import Any

_MOST_MADE_UP = 30
_LONGEST = 200  # characters of what is varied
_MOST_SWAPPED = 8  # pairs of arguments
_TRIES = 100
_WIDEST_RANGE = 2000
_SENTENCE = re.compile(r"^[A-Za-z]+( [A-Za-z]+){3,}$", re.MULTILINE)  # A command is shorter.
_SEQUENCES = (list, tuple, str)


def similar_arguments(known: Sequence[tuple[Any, ...]], times: int) -> list[tuple[Any, ...]]:
    """Return new sets of arguments, which keep whatever all the known ones have in common.

    There are up to `times` as many as usual.
    """
    known = [
        given for given in known if len(repr(given)) < _LONGEST and len(given) == len(known[0])
    ]
    known = list({repr(given): given for given in known}.values())
    if not known:
        return []
    chance = random.Random(0)
    facts = [set(_facts(arguments)) for arguments in known]
    always, ever = set.intersection(*facts), set.union(*facts)
    ever = {fact for fact in ever if fact[1] != "is empty" or fact in always}
    columns = list(zip(*known, strict=True))
    found: dict[str, tuple[Any, ...]] = {}
    bases = (chance.choice(known) for _ in range(times * _TRIES))
    varied = (_one_like(base, columns, always, ever, chance) for base in bases)
    for made in itertools.chain(_swapped(known), varied):
        if always <= set(_facts(made)) <= ever and tuple(made) not in known:
            found.setdefault(repr(tuple(made)), tuple(made))
        if len(found) == times * _MOST_MADE_UP:
            break
    return list(found.values())


def _swapped(known: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    pairs = [given for given in known if len(given) == 2 and type(given[0]) is type(given[1])]
    return [given[::-1] for given in pairs[:_MOST_SWAPPED] if type(given[0]) in _SEQUENCES]


def _one_like(
    base: Sequence[Any],
    columns: Sequence[Any],
    always: set[Any],
    ever: set[Any],
    chance: random.Random,
) -> list[Any]:
    # One small change to an author's case stays near whatever boundary that case was to test.
    made, places = list(base), range(len(base))
    for position in chance.sample(places, 1) if base and chance.random() < 0.5 else places:
        made[position] = _varied(base[position], columns[position], chance)
    for position, value in enumerate(made):
        if (position, "is sorted") in always and _is_flat(value):
            made[position] = type(value)(sorted(value))
    for first, second, _ in (fact for fact in sorted(ever, key=str) if fact[2:] == ("is in",)):
        if type(made[second]) in (list, tuple) and made[second] and chance.random() < 0.5:
            made[first] = chance.choice(made[second])
    return made


def similar_input(known: Sequence[str]) -> list[str]:
    """Return the known texts, and others in which a number or two, or the words, are different."""
    known, chance = [text for text in known if len(text) < _LONGEST], random.Random(0)

    def varied(number: re.Match[str]) -> str:
        value, lines = int(number[0]), number.string.splitlines()
        sizes = {1, len(lines) - 1, *map(len, lines[1:]), *map(len, map(str.split, lines[1:]))}
        reach = max(value // 4, 3)
        is_changed = value not in sizes and chance.random() < 0.5  # It may be a count, or a signal.
        return str(max(2, value + chance.randint(-reach, reach))) if is_changed else number[0]

    def reworded(sentence: re.Match[str]) -> str:
        return " ".join(_rearranged(sentence[0].split(), sentence[0].split(), chance))

    bases = itertools.islice(itertools.cycle(known), _TRIES)
    made = [re.sub(r"\b[1-9]\d{0,8}\b", varied, text) for text in bases]
    made = [_SENTENCE.sub(reworded, text) for text in made]
    return list(dict.fromkeys([*known, *made]))[: len(known) + _MOST_MADE_UP // 2]


def reordered(calls: Sequence[Any]) -> list[list[Any]]:
    """Return other histories of an object, which the first call makes and the last asks about."""
    first, *middle, last = calls
    chance = random.Random(0)
    made = [_rearranged(middle, middle, chance) for _ in range(_MOST_MADE_UP // 2)]
    beginnings = [list(calls[:count]) for count in range(2, min(len(calls), _MOST_MADE_UP // 2))]
    return beginnings + [[first, *steps, last] for steps in made if steps != middle]


def _is_flat(value: Any) -> bool:
    kinds = set(map(type, value)) if type(value) in (list, tuple) else {None}
    return kinds <= {int, float} or kinds == {str}


def _facts(arguments: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """Yield what is true of the arguments, and might be something that the exercise promises."""
    for position, value in enumerate(arguments):
        if type(value) in _SEQUENCES and not value:
            yield position, "is empty"
        if type(value) in (list, tuple) and len(set(map(repr, value))) < len(value):
            yield position, "has repeats"
        if _is_flat(value) and list(value) == sorted(value):
            yield position, "is sorted"
    for (first, one), (second, other) in itertools.permutations(enumerate(arguments), 2):
        sizes = [len(value) if type(value) in _SEQUENCES else value for value in (one, other)]
        if type(one) in _SEQUENCES and type(other) in _SEQUENCES:
            yield first, second, "is as long" if sizes[0] == sizes[1] else "is not as long"
        elif all(type(size) in (int, float) for size in sizes):
            yield first, second, "is less" if sizes[0] < sizes[1] else "is no less"
        if type(other) in (list, tuple, dict) and one in list(other):
            yield first, second, "is in"


def _varied(value: Any, column: Sequence[Any], chance: random.Random) -> Any:
    """Return a value like `value`. `column` has all those that the author gave in its place."""
    alike = [other for other in column if type(other) is type(value)]
    if chance.random() < 0.3:
        return chance.choice(alike)
    if type(value) is int:
        most = max(alike) + (8 if len(set(alike)) < 3 else 0)
        return chance.randint(max(min(alike), value - _WIDEST_RANGE), min(most, value + 20))
    if type(value) is float:
        return round(chance.uniform(min(alike), max(alike)), 1)
    if type(value) is str and " " in value:
        return " ".join(_rearranged(value.split(" "), " ".join(alike).split(), chance))
    if type(value) is str and value.isalpha() and 2 * len(set(alike)) > len(alike):
        return "".join(_rearranged(value, value, chance))  # Repeated ones may be from a fixed set.
    if type(value) is str and re.search(r"\d\D*\d\D*\d", value):  # a code, a date or a time
        return _with_digits_swapped(value, chance)
    if type(value) in (list, tuple):
        return type(value)(_other_items(value, alike, chance))
    if type(value) is dict:
        pairs = [pair for other in alike for pair in other.items()]
        keys = _rearranged(list(value), [key for key, _ in pairs], chance)
        return {key: chance.choice(pairs)[1] for key in keys}
    return chance.choice(alike)


def _with_digits_swapped(text: str, chance: random.Random) -> str:
    places = [at for at, character in enumerate(text) if character.isdigit()]
    one, other, characters = chance.choice(places), chance.choice(places), list(text)
    characters[one], characters[other] = text[other], text[one]
    return "".join(characters)


def _other_items(
    value: Sequence[Any], alike: Sequence[Any], chance: random.Random
) -> Sequence[Any]:
    """A record, such as a date, stays as it is, and a grid is only shuffled or mirrored."""
    kinds = set(map(type, value))
    is_fixed = kinds != {tuple} and len(set(map(len, alike))) == 1 < len(set(map(repr, alike)))
    if type(value) is tuple and (len(kinds) > 1 or is_fixed):
        return value
    if kinds == {list}:
        is_grid = len({(len(row), type(cell)) for row in value for cell in row}) == 1
        has_order = all(_is_flat(row) and row == sorted(row) for row in value)
        step = chance.choice((1, -1)) if is_grid and not has_order else 1
        return [row[::step] for row in chance.sample(value, len(value))]
    items = [item for other in alike for item in other if type(item) in kinds]
    if items and len(set(map(len, alike))) > 1 and chance.random() < 0.5:
        return chance.sample(items, min(len(items), chance.randint(1, len(value) + 2)))
    return _rearranged(value, items, chance)


def _rearranged(items: Sequence[Any], others: Sequence[Any], chance: random.Random) -> list[Any]:
    """Return the items shuffled, perhaps with one left out, and one of `others` put in."""
    kept = list(items) + chance.sample(others, min(len(others), chance.randint(0, 1)))
    return chance.sample(kept, max(0, len(kept) - chance.randint(0, 1)))
