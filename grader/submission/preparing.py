"""From the files handed in to a submission that is ready to grade."""

from __future__ import annotations

import ast
from pathlib import PurePosixPath

from grader.assignment import Assignment
from grader.report import Cause, Failure, Location, Verdict
from grader.submission.model import Files, SourceFile, Submission, UnusableSubmission


def prepare(files: Files, assignment: Assignment, *, python2: bool = False) -> Submission:
    names = [name for name in files if name.endswith(".py")]
    names = [name for name in names if PurePosixPath(name).name == assignment.file] or names
    if not names:
        cause = Cause("no-file", f"Hand in {assignment.file}.")
        raise UnusableSubmission(Verdict.MISSING, Failure("There is no file.", cause=cause))
    name = names[0]
    text = files[name].decode("utf-8-sig", "replace").replace("\r\n", "\n")
    try:
        tree = ast.parse(text, name)
        compile(tree, name, "exec", dont_inherit=True)
    except SyntaxError as error:
        where = Location(name, error.lineno or 1, (error.text or "").rstrip(), column=0)
        cause = Cause("syntax-error", "Python cannot read this line.")
        failure = Failure(f"SyntaxError: {error.msg}", frames=(where,), cause=cause)
        raise UnusableSubmission(Verdict.RAISED, failure, name, text) from None
    main = SourceFile(name, PurePosixPath(assignment.file).stem, text, tree, tree)
    return Submission(main, file_names=tuple(files))
