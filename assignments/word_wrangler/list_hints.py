"""Likely causes of wrong answers in Word Wrangler."""

from collections import Counter

from grader import Hint


def _lost(call):
    """The items that a list lacks, provided that it has none too many."""
    expected, returned = Counter(call.expected), Counter(call.returned)
    return [] if type(call.returned) is not list or returned - expected else [*expected - returned]


def _same_items(call):
    return type(call.returned) is list and set(call.returned) == set(call.expected)


def _some_answer_has_items(call):
    return any(other.returned for other in call.table)


def _lacks_only_the_end(call):
    return _lost(call) and call.returned == call.expected[: len(call.returned)]


def _in_order_within(string, word):
    letters = iter(word)
    return all(letter in letters for letter in string)


DROPS_EMPTY = Hint(
    "drops-empty-item",
    "The empty string '' and the number 0 are items like any other. Look for a starting value, "
    "or a test such as `if item:`, that treats one of them as nothing.",
    lambda call: _lost(call) and not any(_lost(call)),
)
DROPS_DUPLICATES = Hint(
    "drops-duplicates",
    "An item that occurs more than once has lost a copy. When two items are equal, both belong "
    "in the answer.",
    lambda call: _lost(call) and _same_items(call),
)
KEEPS_DUPLICATES = Hint(
    "keeps-duplicates",
    "Some copies are still there. An item can occur any number of times in a row, anywhere in "
    "the list.",
    lambda call: _same_items(call) and len(call.returned) > len(call.expected),
)
LOSES_THE_ONLY_VALUE = Hint(
    "loses-the-only-value",
    "This goes wrong only when the list holds a single value. Check what the first item is "
    "compared with: in Python, index -1 is the last item.",
    lambda call: len(call.expected) == 1 and call.returned == [] and _some_answer_has_items(call),
)
DROPS_THE_END = Hint(
    "drops-the-end",
    "The answer starts well and stops too soon. Look at what is still left over when your loop "
    "ends.",
    lambda call: _lacks_only_the_end(call) and any(c.returned for c in call.table if not c.passed),
)
OUT_OF_ORDER = Hint(
    "out-of-order",
    "The right items are there, but not in ascending order.",
    lambda call: _same_items(call) and call.returned != sorted(call.returned) == call.expected,
)
INTERSECT_HINTS = (DROPS_EMPTY, OUT_OF_ORDER)
MERGE_HINTS = (DROPS_EMPTY, DROPS_DUPLICATES, OUT_OF_ORDER, DROPS_THE_END)
DUPLICATE_HINTS = (KEEPS_DUPLICATES, DROPS_EMPTY, LOSES_THE_ONLY_VALUE, OUT_OF_ORDER, DROPS_THE_END)

IGNORES_ORDER = Hint(
    "ignores-order",
    "The answer is right, but it does not use the fact that the input is sorted. Searching a "
    "list from its start for every item is slow, and `in`, index, count and min all do that.",
    lambda call: call.returned == call.expected,
)
TOO_DEEP = Hint(
    "recursive-merge",
    "Python allows only about 1,000 calls inside one another, so a merge that calls itself for "
    "each item fails on long lists. Write it with a loop.",
    lambda call: isinstance(call.raised, RecursionError) and len(call.args[0]) > 1000,
)

STRING_HINTS = (
    Hint(
        "no-empty-string",
        "The empty string is missing. It uses none of the letters, and belongs in every answer.",
        lambda call: _lost(call) == [""] and _some_answer_has_items(call),
    ),
    Hint(
        "drops-duplicates",
        "Each letter counts as a different one, even when two look alike, so the same string can "
        "be in the answer several times. Do not remove the copies here.",
        lambda call: _lost(call) and _same_items(call),
    ),
    Hint(
        "only-full-length",
        "Only the strings that use every letter are there. The shorter ones are needed too.",
        lambda call: _lost(call) and {*map(len, call.returned)} == {len(call.args[0])},
    ),
    Hint(
        "never-reorders",
        "The letters only ever appear in the order they have in the word. Every other order is "
        "needed too.",
        lambda call: (
            _lost(call)
            and len(call.returned) == 2 ** len(call.args[0])  # each choice of letters, once
            and all(_in_order_within(string, call.args[0]) for string in call.returned)
        ),
    ),
    Hint(
        "empty-base-case",
        "Every answer is an empty list. Think about the smallest case: how many strings can be "
        "made from no letters at all?",
        lambda call: all(other.returned == [] for other in call.table),
    ),
)
