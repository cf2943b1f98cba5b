"""Finding the student's mistake and its line, with no hints. See docs/diagnosis.md.

Start at `diagnose.py`, which takes each failing test through these steps:

1. `evidence.py` picks out the call that the test failed over.
2. `watching.py` makes that call again, on a copy of the code that reports what it does. The copy
   comes from `instrument.py`, is run by `rerun.py`, and reports through `child/probe.py` in a form
   that `trace.py` reads.
3. Clues are drawn from the trace, by `patterns/`, `errors.py`, `stopped.py` and `returned.py`.
   `clues.py` says what a clue is. One that has a mend is tested with it.
4. `search/` looks for small edits with which the tests pass, among those from `repairs/`, and
   `in_values.py` says what each of them changes.
5. With no edit, `blame.py` tests whether a helper is at fault, and `search/decisions.py` whether
   one condition is. `walkthrough.py`, `wrong_output.py` and `behaviour.py` say what the code did.
6. `conclude.py` puts together what the row is told.
"""
