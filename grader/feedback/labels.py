"""Labels of the causes that only describe a wrong answer, or say where it came from."""

CHOSEN_HERE = "answer-chosen-here"
BUILT_HERE = "answer-built-here"
PRINTED_HERE = "answer-printed-here"
STOPS_SHORT = "answer-stops-short"

# A trail says what happened, and never that its line is wrong.
ELSEWHERE = "though the mistake may be on another line."

# What an author's hint is followed by, when its line is only where the answer came from.
CAME_FROM = f"The wrong answer came from here, {ELSEWHERE}"

# How an observation begins, when such a row ran a function that fails its own tests.
ALSO_RAN = "This call also ran"

# Rows of one function that differ only in these are not known to show different faults.
DESCRIPTIVE = frozenset(
    {
        *(
            CHOSEN_HERE,
            BUILT_HERE,
            PRINTED_HERE,
            STOPS_SHORT,
            "wrong-for-some-inputs",
            "always-the-same",
        ),
        *("off-by-a-little", "wrong-sign", "fraction-lost", "wrong-case", "wrong-spacing"),
        *(
            "wrong-order",
            "items-missing",
            "extra-items",
            "wrong-values",
            "wrong-kind-of-items",
            "unchanged",
        ),
    }
)
