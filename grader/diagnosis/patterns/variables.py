"""Assignments and names that do not do what they seem to."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from grader.diagnosis import labels
from grader.diagnosis.clues import CONTAINERS, Clue, TracedCall, mistake, sign
from grader.diagnosis.code import (
    Function,
    StudentCode,
    is_own_attribute,
    is_same_code,
    names_read,
    names_set,
    parameters,
    reads,
    spellings,
    stores,
    within,
)

_SPECIAL_METHODS = ("init", "str", "repr", "eq", "len")


def slips_in_assignment(traced: TracedCall) -> Iterator[Clue]:
    """Find `total =+ n`, and `a = b` followed by `b = a` or by `b = a + b`."""
    for statement in traced.ran(ast.Assign):
        if isinstance(statement.value, ast.UnaryOp) and isinstance(statement.value.op, ast.UAdd):
            text = "=+ is not +=. It replaces the value, and does not add to it."
            mend = traced.code.text(statement).replace("=", "+=", 1)
            yield mistake(labels.EQUALS_PLUS, statement, text).mended_by(mend)
        yield from _swap_that_loses_a_value(traced.code, statement)


def _swap_that_loses_a_value(code: StudentCode, statement: ast.Assign) -> Iterator[Clue]:
    following = code.next_statement(statement)
    if not (isinstance(following, ast.Assign) and len(following.targets) == 1):
        return
    first, second, value = statement.targets[0], following.targets[0], following.value
    if not is_same_code(second, statement.value):
        return
    lost = f"{code.quote(first)} is overwritten here before {code.line(following)} reads it"
    reads_both = spellings([first, second]) <= names_read(value)
    if is_same_code(value, first):
        text = f"This does not swap the two: {lost}."
    elif isinstance(second, ast.Name) and isinstance(value, ast.BinOp) and reads_both:
        text = f"{lost}, so there it is the same as `{second.id}`."
    else:
        return
    mend = "{0}, {1} = {1}, {2}".format(*map(code.text, (first, second, value)))
    yield mistake(labels.SWAP_LOSES_VALUE, statement, text).mended_by(mend, last=following)


def two_names_for_one(traced: TracedCall) -> Iterator[Clue]:
    """Find `a = b = []`, and `copy = items` where one is then changed and both are read."""
    code = traced.code
    for statement in traced.ran(ast.Assign):
        match statement:
            case ast.Assign([one, other], ast.List() | ast.Dict() as value):
                text = (
                    f"{code.quote(one)} and {code.quote(other)} are given the very same "
                    f"{type(value).__name__.lower()}, so a change to one shows in both."
                )
                mend = "{0}, {1} = {2}, {2}".format(*map(code.text, (one, other, value)))
                yield sign(labels.NOT_A_COPY, statement, text).mended_by(mend)
            case ast.Assign([ast.Name(new)], ast.Name(old)) if not code.enclosing_loops(statement):
                yield from _changed_through_either(traced, statement, new, old)


def _changed_through_either(
    traced: TracedCall, statement: ast.Assign, new: str, old: str
) -> Iterator[Clue]:
    code, kinds = traced.code, traced.kinds(statement.value) & CONTAINERS
    steps = within(code.scope(statement), ast.stmt)
    later = [step for step in steps if step.lineno > statement.lineno]
    read = set[str]().union(*map(names_read, later))
    assigned = set[str]().union(*map(names_set, later))
    writes = [w for w in traced.writes if w.name in (new, old) and w.statement in later]
    if kinds and writes and {new, old} <= read - assigned:
        text = f"This makes no copy: `{new}` and `{old}` are now the same {min(kinds)}."
        seen = f"So {code.line(writes[0].statement)} changed both."
        yield sign(labels.NOT_A_COPY, statement, text, seen).mended_by(f"{new} = {old}.copy()")


def set_and_never_read(traced: TracedCall) -> Iterator[Clue]:
    """Find a local variable that is given a value which nothing can read."""
    code = traced.code
    for statement in traced.ran_any(ast.Assign, ast.AugAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        if not (isinstance(target, ast.Name) and isinstance(code.scope(statement), Function)):
            continue
        if _may_be_read(code, statement, target.id):
            continue
        if clue := _why_it_was_set(traced, statement, target):
            yield clue


def _loop_that_sets(code: StudentCode, statement: ast.stmt, name: str) -> ast.For | None:
    """Return the innermost loop round the statement, if `name` is that loop's variable."""
    loops = code.enclosing_loops(statement)
    if loops and isinstance(loops[0], ast.For) and ast.unparse(loops[0].target) == name:
        return loops[0]
    return None


def _all_reads(function: Function, name: str) -> list[ast.Name]:
    """Return where the name is read, even in a class or function inside this one."""
    uses = [node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == name]
    return [use for use in uses if isinstance(use.ctx, ast.Load)]


def _may_be_read(code: StudentCode, statement: ast.stmt, name: str) -> bool:
    function, loops = code.scope(statement), code.enclosing_loops(statement)
    if any(within(function, kind) for kind in (ast.Global, ast.Nonlocal, ast.FunctionDef)):
        return True
    # In a loop, the lines above it run again too.
    first_line, branch = (statement.end_lineno or 0) + 1, code.parents[statement]
    if loops and not _loop_that_sets(code, statement, name):
        first_line = loops[-1].lineno
    elif isinstance(branch, ast.If) and branch.body[-1] is statement:
        first_line = (branch.end_lineno or 0) + 1  # Its `else` does not run after it.
    for use in _all_reads(function, name):
        shares_line = use.lineno == statement.lineno and code.statement(use) is not statement
        if use.lineno >= first_line or shares_line:
            return True
    return False


def _why_it_was_set(
    traced: TracedCall, statement: ast.Assign | ast.AugAssign, target: ast.Name
) -> Clue | None:
    """Say what the student may have taken the unread variable for."""
    code, name = traced.code, target.id
    function = code.scope(statement)
    if name in _attributes_in(code.parents[function]):
        text = (
            f"This sets a variable `{name}` that is gone when {function.name} ends. "
            "It is not the object's attribute of that name."
        )
        return mistake(labels.NEEDS_SELF, target, text).mended_by(f"self.{name}")
    if loop := _loop_that_sets(code, statement, name):
        text = (
            f"This changes only the variable `{name}`, which the loop sets afresh in each turn. "
            f"{code.quote(loop.iter)} stays as it was."
        )
        items = code.text(loop.iter)
        clue = mistake(labels.CHANGES_LOOP_VARIABLE, target, text)
        return clue.mended_by(f"{items}[{items}.index({name})]")
    if isinstance(statement, ast.Assign) and name in parameters(function):
        text = f"This gives `{name}` a new value that the caller never sees."
        return sign(labels.VALUE_NEVER_USED, target, text).mended_by(f"{name}[:]")
    is_update = isinstance(statement, ast.AugAssign) or reads(statement.value, name)
    if is_update and not code.enclosing_loops(statement):  # An idle count in a loop is harmless.
        text = f"This changes only the variable `{name}`, and nothing reads it afterwards."
        return sign(labels.VALUE_NEVER_USED, target, text)
    return None


def _attributes_in(owner: ast.AST) -> set[str]:
    """Return every attribute that a class mentions. Any other node has none."""
    if not isinstance(owner, ast.ClassDef):
        return set()
    return {node.attr for node in ast.walk(owner) if isinstance(node, ast.Attribute)}


def overwrites_parameter(traced: TracedCall) -> Iterator[Clue]:
    """Find a parameter that is set before it is read, by a loop or to try the function out."""
    code, function = traced.code, traced.trace.top.function
    for name in traced.given:
        uses = reads(function, name)
        for target in stores(function, name)[:1] if uses else ():
            statement = code.statement(target)
            is_first = statement in function.body and uses[0].lineno > statement.lineno
            if (
                is_first
                and statement in traced.counts
                and isinstance(statement, ast.For | ast.Assign)
            ):
                text = f"This replaces the `{name}` that {function.name} was given, before any use."
                yield mistake(labels.OVERWRITES_PARAMETER, target, text).mended_by("_")


def name_in_quotes(traced: TracedCall) -> Iterator[Clue]:
    """Find `len("word")`, where `word` is a parameter that is used nowhere else."""
    code, function = traced.code, traced.trace.top.function
    unused = set(traced.given) - {getattr(node, "id", "") for node in ast.walk(function)}
    for word in within(function, ast.Constant):
        if word.value not in unused or code.statement(word) not in traced.counts:
            continue
        user = code.parents[word]
        is_printed = ast.unparse(user).startswith("print(")
        if isinstance(user, ast.Call | ast.Compare | ast.Return) and not is_printed:
            text = f"In quotes, this is just a word, and not the variable `{word.value!s}`."
            yield mistake(labels.NAME_IN_QUOTES, word, text).mended_by(str(word.value))


def special_methods(traced: TracedCall) -> Iterator[Clue]:
    """Find a misspelt special method, such as `_str_`, in a class that the call used."""
    used = {kind for history in traced.histories.values() for kind in history.kinds}
    for owner in traced.code.all(ast.ClassDef):
        if owner.name in used:
            yield from misspelt_special_methods(owner)


def misspelt_special_methods(
    owner: ast.ClassDef, among: Collection[str] = _SPECIAL_METHODS
) -> Iterator[Clue]:
    """`among` names the special methods to look for, without their underscores."""
    methods = {method.name: method for method in within(owner, ast.FunctionDef)}
    for name, method in methods.items():
        meant = name.strip("_")
        if meant == "int" and not within(method, ast.Return):
            meant = "init"
        if meant in among and name[0] == name[-1] == "_" and f"__{meant}__" not in methods:
            text = f"Python looks for `__{meant}__`, spelt exactly so, and does not use `{name}`."
            yield mistake(labels.MISSPELT, method, text)


def hidden_methods(code: StudentCode) -> Iterator[Clue]:
    """Find `self.size = 0` in a class that also has a method `size`."""
    for owner in code.all(ast.ClassDef):
        methods = [f.name for f in within(owner, ast.FunctionDef) if not f.decorator_list]
        for node in ast.walk(owner):
            if not (isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)):
                continue
            if is_own_attribute(node) and node.attr in methods:
                text = f"This attribute has the name of the method `{node.attr}`, and hides it."
                yield mistake(labels.HIDES_METHOD, node, text)
