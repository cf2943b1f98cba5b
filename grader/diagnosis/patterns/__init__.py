"""Beginners' mistakes that can be recognised, on lines that the failing call ran.

A pattern is a function that takes a `TracedCall` and yields clues. It must be strict: it reads the
values that the code had as well as its shape, and what it says must be true even of a program that
happens to be right. Yield a `mistake` for code that cannot be what was meant, and a `sign` for code
that is only suspicious. Name a line with `code.line` or `code.on_line`, which know about notebooks.

To add one, define its label in `diagnosis/labels.py`, write it in the module for its subject, and
list it below. Say with `mended_by` what the code would be without the mistake. The clue is then
stated only if that changes the failing call, and the search goes on from there to the next mistake.
"""

from __future__ import annotations

from grader.diagnosis.clues import Clue, TracedCall
from grader.diagnosis.patterns import (
    conditions,
    containers,
    files,
    loops,
    results,
    state,
    variables,
)

# Of two clues with the same weight, the student is told the earlier.
_PATTERNS = (
    results.defined_again,
    results.not_written,
    results.none_kept,
    results.does_nothing,
    results.helper_gives_nothing,
    results.own_result_dropped,
    results.not_called,
    loops.loop_that_cannot_repeat,
    loops.changed_while_looping,
    loops.starts_again_each_turn,
    conditions.comparisons,
    conditions.or_without_comparison,
    conditions.same_on_both_sides,
    conditions.half_rounded_down,
    variables.slips_in_assignment,
    variables.overwrites_parameter,
    variables.set_and_never_read,
    containers.shared_rows,
    variables.name_in_quotes,
    files.emptied_in_each_turn,
    files.read_twice,
    state.filled_beforehand,
    state.kept_between_calls,
    state.stored_in_class,
    variables.special_methods,
    containers.position_of_first_copy,
    containers.counts_from_the_end,
    containers.order_lost_in_set,
    containers.numbers_ordered_as_text,
    containers.single_pass_of_swaps,
    loops.only_last_counts,
    loops.start_never_beaten,
    loops.item_used_after_loop,
    conditions.sought_among_other_kinds,
    variables.two_names_for_one,
    results.error_swallowed,
    results.unused_parameters,
)


def recognise(traced: TracedCall) -> list[Clue]:
    return [clue for pattern in _PATTERNS for clue in pattern(traced)]
