"""Trying many edits of the student's code on a few calls, quickly, in one confined process.

Screening only weeds out edits and ranks them. That an edit mends a test rests on a real run of it,
so a rough replay costs time or a missed repair, and never a false statement.
"""

from __future__ import annotations

import _pickle
import marshal
import re
import sys
import time

from ...sandbox.child import figures
from . import probe, python2
from .compiling import Compiler
from .playback import ATTRIBUTES, Playback, is_close, likeness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .compiling import Program
    from .messages import ModuleEdit, ReplayCase, ScreeningRequest

# The scores of an edit on one case.
UNCHANGED = -1  # This is given only for the leading case.
RAISED = 0
FURTHER = 1  # So is this. It still raises an error, but later.
_WRONG = 2  # A wrong answer scores up to `_NEARNESS` more than this, as it nears the right one.
UNLIKE = 46  # So does one that is unlike the reference's, and that the test might yet accept.
POSSIBLE = 90  # The outcome has changed, and only a real test can tell whether for the better.
RIGHT = 100
_NEARNESS = 43

_LEAST_STEPS = 100
_STEPS_IF_UNKNOWN = 400
_STEPS_IF_MADE_UP = 2000
_STEPS_A_BYTE = 8  # of the arguments
_MORE_STEPS = 8  # times as many, once an edit has put the leading case right
_MOST_STEPS = 50_000
_STEPS_A_PLAYBACK = 10  # about what it costs to set one up
_STEPS_A_FIGURE = 10_000  # Drawing counts no steps of its own, and takes as long as these.
_LONGEST_VIEW = 5000  # characters


class _NeedsOwnText(Exception):
    """Which names are local to a function depends on all the edits that share its text."""


def _unpickled(pickled: bytes) -> Any:
    """Read a request, and make sure that nothing waits or recurses without counting steps."""
    time.sleep = lambda seconds: None
    sys.setrecursionlimit = lambda limit: None
    return _pickle.loads(pickled)


def watch(pickled: bytes) -> list[Any]:
    """Play one case on instrumented code. Return the probe's reports, and the output."""
    compiled, case, steps, focus = _unpickled(pickled)
    modules = marshal.loads(compiled)
    reports = probe.start_replay(steps, [*modules, "__main__"], focus)
    playback = Playback((modules, {}), case, steps)
    figures.close_all()
    return [b"".join(reports), playback.texts[0]]


def play(pickled: bytes, is_reference: bool = False) -> list[Any]:
    """Return for each case the `repr` of its view, or nothing, and what its stand-ins lacked."""
    modules, edits, cases = _unpickled(pickled)
    if is_reference:
        python2.BUILT_INS.clear()
    program = Compiler(modules, edits).with_edits([])
    played = []
    for case in cases:
        playback = Playback(program, case, _STEPS_IF_MADE_UP)
        figures.close_all()
        view = "" if playback.error else repr(playback.view())
        played.append([view if len(view) < _LONGEST_VIEW else "", playback.asked])
    return played


def screen(pickled: bytes, allowance: int) -> list[Any]:
    """Return each edit's scores, and the steps taken.

    Unless the request is thorough, an edit that gets a test's call wrong has only its first score,
    and one that gets everything right is the last. So is the one that uses up the `allowance`.
    """
    request: ScreeningRequest = _unpickled(pickled)
    screener = _Screener(request)
    all_scores = []
    for number, edits in enumerate(request["edits"]):
        try:
            scores = screener.scores(number, edits)
        except Exception:  # It does not compile, or its result cannot be compared.
            scores = [UNCHANGED]
        screener.steps += _STEPS_A_FIGURE * figures.close_all()
        all_scores.append(scores)
        is_perfect = scores == [RIGHT] * len(request["cases"]) and not request["is_thorough"]
        if is_perfect or screener.steps >= allowance:
            break
    return [all_scores, screener.steps]


class _Screener:
    def __init__(self, request: ScreeningRequest) -> None:
        self.steps = 0
        self._is_thorough = request["is_thorough"]
        self._compiler = compiler = Compiler(request["modules"], request["settled"])
        self._lead, *self._others = [_Trial(case, compiler) for case in request["cases"]]
        self._order = list(self._others)
        single = {at: edits[0] for at, edits in enumerate(request["edits"]) if len(edits) == 1}
        self._shared = compiler.with_switches(single)
        self._unedited = self._lead.play(compiler.with_edits([]))
        self._unedited_outcome = self._unedited.outcome()

    def scores(self, number: int, edits: list[ModuleEdit]) -> list[int]:
        """Score an edit, in the shared program that has it behind a switch if there is one."""
        try:
            scores = self._scores(self._shared.get(number) or self._compiler.with_edits(edits))
        except _NeedsOwnText:
            scores = self._scores(self._compiler.with_edits(edits))
        if len(scores) == len(self._others) + 1 and min(scores) >= POSSIBLE:
            self._compiler.with_edits(edits)  # It has to compile without a switch's brackets too.
        return scores

    def _scores(self, program: Program) -> list[int]:
        playback = self._play(self._lead, program)
        lead = self._lead.score(playback)
        if not self._is_thorough and lead < POSSIBLE:
            is_stuck = playback.error == self._unedited.error == "OutOfSteps"
            if is_stuck or playback.outcome() == self._unedited_outcome:
                return [UNCHANGED]
            has_ended = playback.error not in ("OutOfSteps", "RecursionError")
            is_further = has_ended and 0 < self._unedited.progress < playback.progress
            return [FURTHER if is_further else lead]
        scores = {}
        for trial in self._order:
            other = self._play(trial, program)
            if other.error == "OutOfSteps" and lead == RIGHT and trial.allow_more_steps():
                other = self._play(trial, program)
            scores[trial] = trial.score(other)
            if scores[trial] < POSSIBLE and not (self._is_thorough or trial.case["is_made_up"]):
                self._order.remove(trial)
                self._order.insert(0, trial)  # It is likely to reject the next edit too.
                return [lead]
        return [lead, *(scores[trial] for trial in self._others)]

    def _play(self, trial: _Trial, program: Program) -> Playback:
        playback = trial.play(program)
        self.steps += playback.steps + _STEPS_A_PLAYBACK
        _, switch_setting = program
        if switch_setting and playback.error in ("NameError", "UnboundLocalError"):
            raise _NeedsOwnText
        return playback


class _Trial:
    """Scores programs on one case, by comparing each with the baseline: the code as tested."""

    def __init__(self, case: ReplayCase, compiler: Compiler) -> None:
        self.case = case
        self._compiler = compiler
        self._is_limit_final = case["is_made_up"] or case["endless"]
        # Most cases are never needed, so the baseline is run only on demand.
        self._step_limit = 3 * _STEPS_IF_MADE_UP if case["is_made_up"] else 0

    def play(self, program: Program) -> Playback:
        if not self._step_limit:
            self._run_baseline()
        return Playback(program, self.case, self._step_limit)

    def allow_more_steps(self) -> bool:
        """A wrong run may end far sooner than a right one. Return whether the limit was raised."""
        if self._is_limit_final:
            return False
        self._step_limit = min(_MORE_STEPS * self._step_limit, _MOST_STEPS)
        self._is_limit_final = True
        return True

    def _run_baseline(self) -> None:
        case = self.case
        _, _, tape, _ = case["steps"][-1]
        guess = _STEPS_IF_UNKNOWN + _STEPS_A_BYTE * (len(tape) + len(case["stdin"]))
        has_failed = case["failed_with"] is not None
        program = self._compiler.with_only(case["failed_with"] or [])
        as_tested: ReplayCase = {**case, "stand_ins": {}}
        baseline = Playback(program, as_tested, guess if case["endless"] else _MOST_STEPS)
        self._baseline_error, self._baseline_kind = baseline.error, type(baseline.result)
        # A run that went wrong says little of how long a right one is.
        least = guess if baseline.error or has_failed else _LEAST_STEPS
        self._step_limit = least if baseline.error == "OutOfSteps" else least + 3 * baseline.steps
        self._wrong_outcome = baseline.outcome() if has_failed else None
        # Whether what the test looked at, such as printed text, can be seen in a replay.
        self._is_in_view = any(map(baseline.shows, case["instead"]))
        # If the test took all of a text, one that merely has the right answer in it is wrong.
        texts = [value for value in case["instead"] if type(value) is str]
        self._is_whole_text = any(text in baseline.texts for text in texts)
        # A call that was right may have rested on something that a replay lacks.
        self._is_faithful = True
        self._is_faithful = has_failed or self.score(baseline) >= POSSIBLE

    def score(self, playback: Playback) -> int:
        case = self.case
        if case["is_made_up"]:
            return self._like_the_reference(playback, _WRONG)
        if not self._is_faithful:
            return RIGHT
        if playback.error == "EOFError" != self._baseline_error and case["has_more_input"]:
            return POSSIBLE if self._may_be_right_so_far(playback) else RAISED
        if case["raises"] or playback.error:
            is_right = self._raised_as_wanted(playback) and not self._is_still_wrong(playback)
            return RIGHT if is_right else RAISED
        if not (self._is_still_wrong(playback) or self._mixes_up_truth(playback.result)):
            if self._gave_an_answer(playback):
                return RIGHT
            if not (case["exact"] or case["tokens"] or self._is_in_view):
                return self._like_the_reference(playback, UNLIKE) if case["guide"] else POSSIBLE
        return self._nearness(playback)

    def _like_the_reference(self, playback: Playback, least: int) -> int:
        if playback.error:
            return RAISED
        wanted, view = self.case["guide"], playback.view()
        if wanted is None or len(view) != len(wanted):
            return _near(0, least)
        if len(view) > 1 and view[0] == wanted[0] == ATTRIBUTES:  # Private ones may differ.
            pairs = list(zip(wanted[1:], view[1:], strict=True))
            wanted = [[one[name] for one, other in pairs for name in one if name in other]]
            view = [[other[name] for one, other in pairs for name in one if name in other]]
        if all(is_close(*pair, self.case["any_order"]) for pair in zip(wanted, view, strict=True)):
            return RIGHT
        return _near(likeness(wanted[-1], view[-1]), least)

    def _nearness(self, playback: Playback) -> int:
        case = self.case
        if not case["answers"]:
            return min(self._like_the_reference(playback, _WRONG), UNLIKE - 1)
        answer = case["answers"][0]
        if case["tokens"]:
            return _near(likeness(self._tokens_of(answer), playback.tokens))
        seen = [playback.result] if case["exact"] else playback.texts + playback.values
        return _near(max(likeness(answer, value) for value in seen))

    def _tokens_of(self, text: str) -> list[str]:
        return re.findall(self.case["tokens"], text.casefold())

    def _is_still_wrong(self, playback: Playback) -> bool:
        return self._wrong_outcome is not None and playback.outcome() == self._wrong_outcome

    def _mixes_up_truth(self, result: Any) -> bool:
        """A test may accept 0 for False, but a student should not be told to give it."""
        wanted = self.case["answers"] if self.case["exact"] else self.case["guide"] or []
        kinds = {type(result), *map(type, wanted)}
        return kinds == {bool, int} and type(result) is not self._baseline_kind

    def _raised_as_wanted(self, playback: Playback) -> bool:
        ancestry, arguments = playback.result if playback.error else ((), "")
        wanted = self.case["raises"]
        says_it = playback.error != wanted or self.case["says"] in ("", arguments)
        return wanted in ancestry and says_it

    def _may_be_right_so_far(self, playback: Playback) -> bool:
        """Judge a program that asks for more input than was recorded, by what it has printed."""
        if not self._is_in_view:
            return True
        printed = playback.texts[1]
        for answer in self.case["answers"]:
            text = "\n".join(map(str, answer)) if type(answer) is list else str(answer)
            if text.startswith(printed):
                return True
        return False

    def _gave_an_answer(self, playback: Playback) -> bool:
        case = self.case
        answers, kind = case["answers"], type(playback.result)
        if case["exact"]:
            if case["strict"] and kind in (bool, int, float):
                answers = [answer for answer in answers if type(answer) in (kind, float)]
            return any(is_close(answer, playback.result, case["any_order"]) for answer in answers)
        if case["tokens"]:
            return playback.tokens in map(self._tokens_of, answers)
        if self._is_whole_text:
            return any(answer in playback.texts for answer in answers)
        return any(map(playback.shows, answers))


def _near(likeness: float, least: int = _WRONG) -> int:
    return least + int(likeness * _NEARNESS)
