"""Which of the files handed in is the one to grade."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.model.assignment import Assignment
from grader.model.report import Finding
from grader.model.text import decode
from grader.submission.find.foreign import foreign_by_content, foreign_by_name
from grader.submission.find.imports import is_ours
from grader.submission.find.names import base_name, listed, may_be_code, resembles, says_python
from grader.submission.limits import MAX_SOURCE_BYTES, refusal
from grader.submission.model import Files, UnusableSubmission

TIE = "ambiguous-files"

_DEFINITION = re.compile(r"^(?:(?:async\s)?def|class)[^\S\n]+(\w+)|^(\w+)[^\S\n]*=", re.MULTILINE)
_IMPORTED = re.compile(r"^from [\w.]+ import (.*)", re.MULTILINE)


class _Likelihood(NamedTuple):
    """Of two files, the one that is greater in the first field that differs is graded."""

    worked_on: bool
    exact_name: bool
    in_its_folder: bool
    defines_any: bool
    similar_name: bool
    python_suffix: bool
    shallowness: int
    definitions: int


def choose(files: Files, assignment: Assignment) -> tuple[str, list[Finding]]:
    """The name of the file to grade, and notes on the choice."""
    names = [name for name in files if may_be_code(name) and not _is_other(name, assignment)]
    if len(names) == 1 and base_name(names[0]) == base_name(assignment.file):
        return names[0], []
    ranks = dict(_candidates(names, files, assignment))
    ranks = ranks or dict(_oddly_named(files, assignment))
    if not ranks:
        raise _nothing_to_grade(files, assignment)
    best = max(ranks.values())
    tied = sorted((name for name in ranks if ranks[name] == best), key=len)
    if len({_content(files[name]) for name in tied}) > 1:
        raise refusal(
            f"{listed(sorted(tied))} are equally likely to be your solution, so none was graded.",
            TIE,
            f"Hand in only the one that you want graded, and name it {assignment.file}.",
        )
    return tied[0], list(_notes(tied[0], ranks, assignment.file))


def _is_other(name: str, assignment: Assignment) -> bool:
    """Whether the assignment has another use for a file of this name."""
    if any(f"/{name}".endswith(f"/{file}") for file in assignment.other_files if "/" in file):
        return not f"/{name}".endswith(f"/{assignment.file}") or "/" not in assignment.file
    name, others = base_name(name), map(base_name, assignment.other_files)
    return name != base_name(assignment.file) and (name in others or is_ours(name, assignment))


def _content(data: bytes) -> str:
    return decode(data[:MAX_SOURCE_BYTES]).strip()


def _candidates(
    names: list[str], files: Files, assignment: Assignment
) -> Iterator[tuple[str, _Likelihood]]:
    required = {item.top_level_name for item in assignment.required}
    template = assignment.template / assignment.file
    untouched = {"", _content(template.read_bytes()) if template.is_file() else ""}
    for name in names:
        text = _content(files[name])
        defined = required & {first or second for first, second in _DEFINITION.findall(text)}
        if defined:  # importing the rest from a helper is as good as defining it
            defined |= required & set(re.findall(r"\w+", " ".join(_IMPORTED.findall(text))))
        similar, python = resembles(name, assignment.file), says_python(name)
        if defined or (python and (similar or not required)):
            likelihood = _Likelihood(
                worked_on=text not in untouched and (bool(required) or similar),
                exact_name=base_name(name) == base_name(assignment.file),
                in_its_folder=f"/{name}".endswith(f"/{assignment.file}"),
                defines_any=bool(defined),
                similar_name=similar,
                python_suffix=python,
                shallowness=-name.count("/") if similar else 0,
                definitions=len(defined),
            )
            yield name, likelihood


def _oddly_named(files: Files, assignment: Assignment) -> Iterator[tuple[str, _Likelihood]]:
    """Files such as `work.pu`, which count only if they define every required name."""
    required = {item.top_level_name for item in assignment.required}
    names = [
        name
        for name in files
        if not (may_be_code(name) or _is_other(name, assignment) or foreign_by_name([name], ""))
    ]
    for name, likelihood in _candidates(names if required else [], files, assignment):
        if likelihood.definitions == len(required):
            yield name, likelihood


def _notes(chosen: str, ranks: dict[str, _Likelihood], wanted: str) -> Iterator[Finding]:
    if not ranks[chosen].exact_name:
        passed_over = any(rank.exact_name for rank in ranks.values())
        reason = f"{wanted} holds no work yet" if passed_over else f"There is no {wanted}"
        yield Finding(f"{reason}, so {chosen} was graded in its place.")
    rivals = [name for name, rank in ranks.items() if rank.similar_name and rank.worked_on]
    if rivals := [name for name in rivals if name != chosen]:
        yield Finding(f"{chosen} was graded, and not {listed(rivals)}.")


def _nothing_to_grade(files: Files, assignment: Assignment) -> UnusableSubmission:
    wanted = assignment.file
    if not files:
        return refusal("Your submission holds no files.", "no-file", f"Hand in {wanted}.")
    theirs = [name for name in files if not is_ours(base_name(name), assignment)]
    # A PDF beside some Python is more likely the handout than the student's work.
    has_python = any(map(says_python, theirs))
    documents = [name for name in theirs if not has_python or _named_for(name, wanted)]
    if mistake := foreign_by_name(documents, wanted):
        return mistake
    for name in filter(may_be_code, theirs):
        if mistake := foreign_by_content(name, files[name], wanted):
            return mistake
    advice = f"Hand in your solution as a file named {wanted}."
    if has_python and assignment.required:
        required = list(dict.fromkeys(item.top_level_name for item in assignment.required))
        advice += f" No other file that you handed in defines {listed(required)}."
    summary = f"There is no {wanted} in your submission, which holds {listed(list(files))}."
    return refusal(summary, "no-file", advice)


def _named_for(name: str, wanted: str) -> bool:
    return name.lower().endswith(".ipynb") or resembles(name.rpartition(".")[0], wanted)
