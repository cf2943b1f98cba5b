"""Ranking pairs by how much of their unusual code they share.

Short solutions look alike by nature, so a run of tokens weighs less for each program that has it,
and nothing at all if the template or a crowd does.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from grader.model.frozen import frozen
from grader.similarity.fingerprints import Fingerprints

LEAST_SHARE = 0.2
_LEAST_EVIDENCE = 100  # runs, or about five lines; less than this is never a share of 1
_PAIRS_PER_WORK = 5  # on average, to bound the list


@frozen
class Pair:
    first: int  # indexes in the programs that were ranked
    second: int
    share: float  # of the unusual code in the smaller of the two


class Ranking:
    def __init__(self, programs: Sequence[str], given: Iterable[str]) -> None:
        """`given` is the code that every student started with."""
        self._programs = [Fingerprints(text) for text in programs]
        holders = defaultdict(list)
        for index, program in enumerate(self._programs):
            for run in program.runs():
                holders[run].append(index)
        for text in given:
            for run in Fingerprints(text).runs():
                holders.pop(run, None)
        crowd = min(max(len(programs) // 5, 6), 50)
        self._holders = {run: tuple(who) for run, who in holders.items() if len(who) <= crowd}

    def pairs(self, current: int, allowed: Collection[tuple[int, int]] = ()) -> list[Pair]:
        """Most suspicious first. Each has one of the first `current` programs."""
        count = len(self._programs)
        weights: dict[tuple[int, ...], float] = defaultdict(float)
        for who in self._holders.values():
            weights[who] += 1 - math.log(max(len(who) - 1, 1)) / math.log(count + 1)
        shared = np.zeros((count, count), dtype=np.float32)
        for who, weight in weights.items():
            shared[np.ix_(who, who)] += weight
        own = np.maximum(shared.diagonal(), _LEAST_EVIDENCE)
        shares = np.triu(shared / np.minimum.outer(own, own), 1)[:current]
        found = [
            Pair(int(first), int(second), round(float(shares[first, second]), 3))
            for first, second in np.argwhere(shares >= LEAST_SHARE)
            if (first, second) not in allowed and (second, first) not in allowed
        ]
        found.sort(key=lambda pair: (-pair.share, -shared[pair.first, pair.second]))
        return found[: _PAIRS_PER_WORK * current]

    def matching_lines(self, pair: Pair) -> tuple[set[int], set[int]]:
        first, second = self._programs[pair.first], self._programs[pair.second]
        runs = first.runs() & second.runs() & self._holders.keys()
        return first.lines_with(runs), second.lines_with(runs)
