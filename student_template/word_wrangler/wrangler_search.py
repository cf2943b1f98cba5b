"""Finding a game's words with the student's functions, in a process that can be stopped."""

from __future__ import annotations

import contextlib
import itertools
import math
import multiprocessing
import os
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from typing import Any

SECONDS_ALLOWED = 15.0
_MEMORY_ALLOWED = 1 << 30
Functions = dict[str, Callable[..., Any]]


class _Mistake(Exception):
    """Its message is for the player."""


class Search:
    """Once `is_over()`, there are either `answers` or a `problem`."""

    def __init__(self, word: str, dictionary: list[str], functions: Functions) -> None:
        self.word = word
        self.running = "gen_all_strings"
        self.answers: list[str] = []
        self.problem = ""
        self._deadline = time.monotonic() + SECONDS_ALLOWED
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._news, sender = context.Pipe(duplex=False)
        arguments = (sender, word, dictionary, functions)
        self._process = context.Process(target=_search, args=arguments, daemon=True)
        self._process.start()
        sender.close()

    def is_over(self, wait: float = 0) -> bool:
        try:
            while not (self.answers or self.problem) and self._news.poll(wait):
                setattr(self, *self._news.recv())
        except (EOFError, OSError):
            self.problem = f"{self.running} ended the program instead of returning a list."
        if not (self.answers or self.problem):
            if time.monotonic() < self._deadline:
                return False
            self.problem = (
                f"{self.running} was still running after {SECONDS_ALLOWED:g} seconds. It may have "
                "a loop that never ends, or be too slow for a word this long."
            )
        self.cancel()
        return True

    def cancel(self) -> None:
        self._process.kill()
        self._process.join()


def _search(sender: Any, word: str, dictionary: list[str], functions: Functions) -> None:
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_ALLOWED, _MEMORY_ALLOWED))
            # So that a loop ends even if the game is killed.
            resource.setrlimit(resource.RLIMIT_CPU, (int(SECONDS_ALLOWED) + 5,) * 2)

    def step(name: str, *arguments: str | list[str]) -> list[str]:
        sender.send(("running", name))
        return _checked_call(name, functions[name], [argument[:] for argument in arguments])

    try:
        outcome: tuple[str, object] = ("answers", _find_words(step, word, dictionary))
    except _Mistake as mistake:
        outcome = ("problem", f"{mistake} Run python check.py to see a small example.")
    with contextlib.suppress(OSError, ValueError, AttributeError):
        sys.stdout.flush()
    sender.send(outcome)


def _checked_call(name: str, function: Callable[..., Any], arguments: list[Any]) -> list[str]:
    try:
        result = function(*arguments)
    except BaseException as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f" on line {frame.lineno} of {os.path.basename(frame.filename)}"
        what = traceback.format_exception_only(type(error), error)[-1].strip()
        raise _Mistake(f"{name} failed{place * (frame.filename != __file__)}: {what}.") from None
    if result is None or result == []:
        raise _Mistake(f"{name} returned {result}. Is it finished?")
    if not isinstance(result, list) or not all(isinstance(item, str) for item in result):
        raise _Mistake(f"{name} must return a list of strings here.")
    return list(result)


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise _Mistake(complaint)


def _find_words(step: Callable[..., list[str]], word: str, dictionary: list[str]) -> list[str]:
    strings = step("gen_all_strings", word)
    count = sum(math.perm(len(word), length) for length in range(len(word) + 1))
    _require(
        len(strings) == count,
        f"gen_all_strings({word!r}) should make {count:,} strings, and it made {len(strings):,}.",
    )
    _require(
        word in strings and set("".join(strings)) == set(word),
        f"gen_all_strings({word!r}) made the wrong strings.",
    )

    ordered = step("merge_sort", strings)
    _require(Counter(ordered) == Counter(strings), "merge_sort lost or added some strings.")
    in_order = all(first <= second for first, second in itertools.pairwise(ordered))
    _require(in_order, "merge_sort returned a list that is not in order.")

    distinct = step("remove_duplicates", ordered)
    _require(set(distinct) == set(ordered), "remove_duplicates lost or added some strings.")
    _require(_ascends(distinct), "remove_duplicates left a duplicate, or changed the order.")

    answers = step("intersect", dictionary, distinct)
    _require(set(answers) == set(dictionary) & set(distinct), "intersect lost or added some words.")
    _require(_ascends(answers), "intersect repeated a word, or changed the order.")
    return answers


def _ascends(strings: list[str]) -> bool:
    return all(first < second for first, second in itertools.pairwise(strings))
