"""What a batch remembers about one student, and its form as JSON."""

from __future__ import annotations

import json
import math
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from grader.model.report import Adjustment, Report

T = TypeVar("T")

GRADED = "graded"
ADJUSTED = "adjusted"
NOT_GRADED = "not graded"
GRADER_FAULT = "grader's fault"


@dataclass(frozen=True)
class Fingerprint:
    """Digests of all that a grade depends on."""

    submission: str = ""
    assignment: str = ""
    harness: str = ""


@dataclass(frozen=True)
class Record:
    fingerprint: Fingerprint = Fingerprint()
    confined: bool = True
    report: Report | None = None  # as graded, before `adjustments`
    adjustments: tuple[Adjustment, ...] = ()
    problem: str = ""  # why the export gave nothing to grade
    fault: str = ""  # why grading gave no report
    files: tuple[tuple[str, str], ...] = ()  # (name, digest) of what is in the student's folder
    detail: str = ""  # the student's part of report.html
    published: bool = False  # whether the feedback shows the rows that wait for publication

    @property
    def adjusted(self) -> Report | None:
        if self.report is None or not self.adjustments:
            return self.report
        return replace(self.report, adjustments=self.report.adjustments + self.adjustments)

    @property
    def final(self) -> Report | None:
        """The report whose score is a grade. One with a grader's fault in it is not."""
        return None if self.report and self.report.grader_failed else self.adjusted

    @property
    def status(self) -> str:
        if self.final:
            return ADJUSTED if self.adjustments else GRADED
        return GRADER_FAULT if self.fault or self.report else NOT_GRADED


def encode_record(record: Record) -> bytes:
    if record.report and record.report.leaderboard:  # the one place where a suite can put a NaN
        board = tuple(
            entry
            if isinstance(entry.value, int | float) and abs(entry.value) < math.inf
            else replace(entry, value=str(entry.value))
            for entry in record.report.leaderboard
        )
        record = replace(record, report=replace(record.report, leaderboard=board))
    return encode(record)


def encode(value: object) -> bytes:
    return json.dumps(value, default=_fields, allow_nan=False, separators=(",", ":")).encode()


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def decode(kind: type[T], data: object) -> T:
    """Parsed JSON as the dataclass `kind`. Raises ValueError if it has another shape."""
    try:
        value: T = _decoder(typing.cast(Any, kind))(data)
    except (TypeError, AttributeError) as error:
        raise ValueError(str(error)) from None
    return value


@cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    """Unknown keys are ignored and absent ones get defaults, so fields can be added freely."""
    parts = typing.get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        fields = {name: _decoder(hint) for name, hint in typing.get_type_hints(kind).items()}
        return lambda data: kind(**{k: fields[k](v) for k, v in data.items() if k in fields})
    if typing.get_origin(kind) is tuple:
        item = _decoder(parts[0])  # each tuple here holds one type
        return lambda data: tuple(map(item, data))
    if types.NoneType in parts:
        present = _decoder(parts[0])
        return lambda data: None if data is None else present(data)
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind
    allowed = (int, *(parts or [kind])) if float in (kind, *parts) else kind

    def checked(data: Any) -> Any:
        if not isinstance(data, allowed):
            raise TypeError(f"expected {kind}, not {type(data).__name__}")
        return data

    return checked
