"""The kinds of cause that only diagnosis gives, and the title and traits of any label.

Diagnosis also gives many of the kinds in `model/labels.py`, so those can be reached from here too.
"""

from __future__ import annotations

from grader.model.labels import *  # noqa: F403
from grader.model.labels import KINDS, define
from grader.model.labels import Trait as Trait


def title(label: str) -> str:
    """Return words for an instructor. An author's own label stands for itself."""
    return KINDS[label].title if label in KINDS else label.replace("-", " ")


def has(label: str, trait: Trait) -> bool:
    """Return whether causes with this label have the trait. An author's own label has none."""
    return label in KINDS and trait in KINDS[label].traits


# Another function is at fault
USES_FAULTY = define(
    "uses-faulty", "A function fails because one that it calls does", Trait.FOLLOWS_ANOTHER
)

# Where an error was raised
INDEX_OUT_OF_RANGE = define("index-out-of-range", "An index is out of range", Trait.VALUES_SAY_ALL)
MISSING_KEY = define("missing-key", "A key is not in the dict", Trait.VALUES_SAY_ALL)
SHRINKS_IN_LOOP = define("shrinks-in-loop", "A list gets shorter while its indexes are looped over")
NOT_A_POSITION = define("not-a-position", "An index is not a whole number")
NOT_A_SEQUENCE = define("not-a-sequence", "A single value is indexed or looped over")
CANNOT_BE_CHANGED = define("cannot-be-changed", "An item of a string or tuple is assigned to")
WRONG_BRACKETS = define("wrong-brackets", "Square brackets are used for a call")
NOT_CALLABLE = define("not-callable", "Something that is not a function is called")
WRONG_ARGUMENTS = define("wrong-arguments", "A call has the wrong arguments")
MIXED_KINDS = define("mixed-kinds", "Values of different types are combined or compared")
WRONG_KIND_OF_VALUE = define("wrong-kind-of-value", "An operation is given the wrong type of value")
DIVIDES_BY_ZERO = define("divides-by-zero", "Division by zero")
CANNOT_UNPACK = define("cannot-unpack", "The values to unpack do not match the names")
NOT_A_NUMBER = define("not-a-number", "Text that is not a number is converted to one")
NOT_THERE = define("not-there", "A search finds nothing")
IS_EMPTY = define("is-empty", "An item is taken from something empty")
NOT_SET_YET = define("not-set-yet", "A variable is used before it has a value")
UNKNOWN_NAME = define("unknown-name", "A name is not defined")
NOT_IMPORTED = define("not-imported", "An import is missing")
NO_SUCH_ATTRIBUTE = define("no-such-attribute", "An attribute does not exist")
RAISES_ERROR = define("raises-error", "The code raises an error")

# Calls that do not end in time
LONG_LOOP = define("long-loop", "A loop runs for too long", Trait.ONLY_STUCK, Trait.VALUES_SAY_ALL)
RECURSION_TOO_DEEP = define(
    "recursion-too-deep", "Recursion is too deep for Python", Trait.ONLY_TOO_LONG
)
REPEATS_WORK = define("repeats-work", "Recursion repeats the same calls", Trait.ONLY_TOO_LONG)
SLOW_STEP = define("slow-step", "Each call of a recursion takes too long", Trait.ONLY_TOO_LONG)
SLOW_RECURSION = define("slow-recursion", "Recursion makes too many calls")

# Results
NOT_WRITTEN = define("not-written", "A function has no code in it")
DEFINED_TWICE = define(
    "defined-twice", "A function is hidden by a second definition", Trait.COMPLETE
)
NEVER_CALLED = define("never-called", "A function is defined and never called")
NOT_CALLED = define("not-called", "A call lacks its brackets", Trait.LEADS_TO_ERRORS)
NONE_FROM_METHOD = define("none-from-method", "The None from a call such as sort() is used")
RESULT_NOT_USED = define("result-not-used", "A result is thrown away", Trait.LEADS_TO_ERRORS)
RESULT_NOT_RETURNED = define("result-not-returned", "A helper's result is not returned")
RETURNS_NONE = define("returns-none", "A return gives None where a value is needed")
RETURNS_ERROR = define("returns-error", "An error is returned instead of raised")
ERROR_NOT_RAISED = define(
    "error-not-raised", "A required error is not raised", Trait.LEADS_TO_ERRORS
)
ERROR_HIDDEN = define("error-hidden", "An except hides an error")
COMPARES_NOT_ASSIGNS = define("compares-not-assigns", "A line uses == in place of =")
UNUSED_PARAMETER = define("unused-parameter", "A parameter is never used")
ANSWER_VARIES = define("answer-varies", "The same call gives different answers")

# Programs
NEVER_READS = define("never-reads", "The program never reads its input")
PRINTS_NOTHING = define("prints-nothing", "Nothing is printed when a condition is false")
LINE_NOT_PRINTED = define("line-not-printed", "A line of the output is missing")
EXITS_WITH_MESSAGE = define("exits-with-message", "A message is given to exit, and not printed")

# Loops
LEAVES_LOOP_AT_ONCE = define("leaves-loop-at-once", "A loop always ends in its first turn")
CHANGES_WHAT_IT_LOOPS_OVER = define(
    "changes-what-it-loops-over", "A list is changed while it is looped over", Trait.LEADS_TO_ERRORS
)
RESET_IN_LOOP = define("reset-in-loop", "A running total is reset inside its loop")
ONLY_LAST_COUNTS = define("only-last-counts", "Only the last turn of a loop counts")
CHANGES_LOOP_VARIABLE = define(
    "changes-loop-variable", "The loop variable is changed in place of the item"
)
START_NEVER_BEATEN = define("start-never-beaten", "The best so far starts at a value that wins")
ONE_PASS_ONLY = define("one-pass-only", "One pass of swaps is expected to sort")

# Conditions
NEVER_EQUAL = define("never-equal", "Values that can never be equal are compared")
CLASS_IS_NOT_TEXT = define(
    "class-is-not-text", "A type is compared with a string", Trait.LEADS_TO_ERRORS
)
IS_FOR_EQUALS = define("is-for-equals", "Values are compared with is in place of ==")
COMPARES_TEXT = define("compares-text", "Numbers are compared as strings")
CANCELS_OUT = define(
    "cancels-out", "The same term is on both sides of a loop's test", Trait.LEADS_TO_ERRORS
)
ROUNDS_TO_EVEN = define("rounds-to-even", "A half is expected to be rounded up")
ALWAYS_TRUE = define("always-true", "A condition with or is always true")
OR_WITHOUT_COMPARISON = define(
    "or-without-comparison", "The second half of an or compares nothing", Trait.LEADS_TO_ERRORS
)

# Variables
EQUALS_PLUS = define("equals-plus", "A line uses =+ in place of +=")
SWAP_LOSES_VALUE = define("swap-loses-value", "A swap overwrites one of its values")
NOT_A_COPY = define("not-a-copy", "Assignment is expected to make a copy")
NEEDS_SELF = define("needs-self", "An attribute is used without self", Trait.LEADS_TO_ERRORS)
HIDES_METHOD = define("hides-method", "An attribute hides a method of the same name")
OVERWRITES_PARAMETER = define(
    "overwrites-parameter", "A parameter is overwritten before it is used"
)
VALUE_NEVER_USED = define("value-never-used", "A value is assigned and never read")
NAME_IN_QUOTES = define(
    "name-in-quotes", "A variable's name is put in quotes", Trait.LEADS_TO_ERRORS
)

# Lists, strings and sets
SHARED_ROWS = define("shared-rows", "The rows of a grid are all one list")
ADDS_ITEM_TO_LIST = define("adds-item-to-list", "An item is added with += in place of append")
COUNTS_FROM_THE_END = define("counts-from-the-end", "A negative index wraps round by accident")
FIRST_COPY_ONLY = define("first-copy-only", "A call of index or remove finds only the first copy")
SET_LOSES_ORDER = define("set-loses-order", "A set loses the order of the items")

# Files
FILE_EMPTIED = define("file-emptied", "A file is opened for writing again and again")
FILE_USED_UP = define("file-used-up", "A file is read again after its end")

# Where one small edit repairs it
CHECK_COMPARISON = define("check-comparison", "A comparison is wrong")
CHECK_INDENTATION = define("check-indentation", "A line is in the wrong block")
CHECK_RETURN = define("check-return", "The wrong thing is returned")
CHECK_POSITIONS = define("check-positions", "A check on an index is missing")
CHECK_MISSING_ITEM = define("check-missing-item", "An item is missing from a table")
CHECK_BRACKETS = define("check-brackets", "Brackets are missing from an expression")
CHECK_OPERATOR = define("check-operator", "An operator is wrong")
CHECK_NUMBER = define("check-number", "A number is wrong")
CHECK_VARIABLE = define("check-variable", "The wrong variable is used")
CHECK_BOUND = define("check-bound", "A range or slice starts or stops in the wrong place")
CHECK_OFF_BY_ONE = define("check-off-by-one", "A value is off by one")
CHECK_FUNCTION = define("check-function", "The wrong function or argument is used")
CHECK_EMPTY_CASE = define("check-empty-case", "Empty input is not handled")
CHECK_BRANCH = define(
    "check-branch", "The wrong one of if, elif, while, break and continue is used"
)
CHECK_MISSING_ELSE = define("check-missing-else", "A line runs in cases where it should not")
CHECK_CONVERSION = define("check-conversion", "A conversion is missing or wrong")
CHECK_TEXT = define("check-text", "A string is slightly wrong")
CHECK_ORDER = define("check-order", "Two things are in the wrong order")
CHECK_BRANCH_ORDER = define("check-branch-order", "The branches of an if are in the wrong order")
CHECK_CONDITION = define("check-condition", "A condition is wrong")
CHECK_MISSING_STEP = define("check-missing-step", "A step is missing")
CHECK_STARTING_VALUE = define("check-starting-value", "A variable has no starting value")
CHECK_BASE_CASE = define("check-base-case", "A small input needs a case of its own")
CHECK_VALUE = define("check-value", "A value is worked out wrongly")
CHECK_FORMULA = define("check-formula", "A calculation is wrong")
CHECK_EXTRA_STEP = define("check-extra-step", "A step should not be there")

# How the answers are wrong
WRONG_FOR_SOME_INPUTS = define(
    "wrong-for-some-inputs", "Answers are wrong for one kind of input", Trait.DESCRIPTIVE
)
ALWAYS_THE_SAME = define("always-the-same", "The answer is always the same", Trait.DESCRIPTIVE)
OFF_BY_A_LITTLE = define("off-by-a-little", "Answers are out by 1 or 2", Trait.DESCRIPTIVE)
WRONG_SIGN = define("wrong-sign", "Answers have the wrong sign", Trait.DESCRIPTIVE)
FRACTION_LOST = define("fraction-lost", "Answers have lost their fraction", Trait.DESCRIPTIVE)
WRONG_CASE = define("wrong-case", "Answers differ only in capitals", Trait.DESCRIPTIVE)
WRONG_SPACING = define("wrong-spacing", "Answers differ only in spacing", Trait.DESCRIPTIVE)
WRONG_ORDER = define(
    "wrong-order", "Answers have their items in the wrong order", Trait.DESCRIPTIVE
)
ITEMS_MISSING = define("items-missing", "Answers lack some items", Trait.DESCRIPTIVE)
EXTRA_ITEMS = define("extra-items", "Answers have extra items", Trait.DESCRIPTIVE)
WRONG_VALUES = define(
    "wrong-values", "Answers have the right keys and wrong values", Trait.DESCRIPTIVE
)
WRONG_KIND_OF_ITEMS = define(
    "wrong-kind-of-items", "Answers hold the wrong type of item", Trait.DESCRIPTIVE
)
UNCHANGED = define("unchanged", "The argument is returned unchanged", Trait.DESCRIPTIVE)

# Where a wrong answer came from, when no mistake was found
WRONG_APPROACH = define(
    "wrong-approach", "The answer is wrong, and no small edit repairs it", Trait.DESCRIPTIVE
)
ANSWER_CHOSEN_HERE = define(
    "answer-chosen-here",
    "The answer goes wrong at a condition",
    Trait.DESCRIPTIVE,
)
ANSWER_BUILT_HERE = define(
    "answer-built-here",
    "The answer goes wrong as it is built up",
    Trait.DESCRIPTIVE,
)
ANSWER_PRINTED_HERE = define("answer-printed-here", "A wrong line is printed", Trait.DESCRIPTIVE)
