"""Repairs that change, add or move a statement."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from grader.analysis.edits import Edit
from grader.diagnosis.clues import CHANGING_METHODS
from grader.diagnosis.code import Loop, block_in, body_after_docstring, parameters, reads, within
from grader.diagnosis.repairs import conditions
from grader.diagnosis.repairs.context import SEQUENCES, Change, Repair, RepairContext
from grader.diagnosis.repairs.expressions import ARITHMETIC

_SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Break, ast.Continue, ast.Pass)
_WORKING = (ast.Assign, ast.AugAssign, ast.Expr)
_LEAVING = (ast.Return, ast.Break, ast.Continue, ast.Raise)
_MOST_MOVED = 5  # statements
_STOCK_ANSWERS = ("0", "False", "[]", "None", '""', "1", "True", "-1", "()", "{}")
_OTHER_KEYWORDS = {"elif": ["if"], "if": ["elif", "while"], "while": ["if"]}


# Changing a statement


def of_update(context: RepairContext, node: ast.AugAssign) -> Iterator[Repair]:
    for edit in context.operators(node.target, node.value, [f"{sign}=" for sign in ARITHMETIC]):
        yield Repair(edit, Change.OPERATOR, node)
    target, value = context.text(node.target), context.operand(node.value)
    yield from context.repairs(Change.ORDER, node, [f"{target} = {value} + {target}"])
    if isinstance(node.target, ast.Subscript) and context.known.raised:
        yield from _added_to_entry(context, node, node.target, ("0",))
    if "tuple" in context.kinds(node.target):
        as_tuple = f"({context.text(node.value)},)"
        yield from context.repairs(Change.CONVERSION, node.value, [as_tuple])


def of_assignment(context: RepairContext, node: ast.Assign) -> Iterator[Repair]:
    target, value = node.targets[-1], node.value
    is_flag = context.text(value) in ("True", "False")
    if isinstance(value, ast.UnaryOp) and isinstance(value.op, ast.UAdd | ast.USub):  # `a =+ b`
        turned = f"{context.text(target)} {context.text(value)[0]}= {context.text(value.operand)}"
        yield from context.repairs(Change.OPERATOR, node, [turned])
    if len(node.targets) == 1 and not isinstance(target, ast.Tuple | ast.List) and not is_flag:
        for edit in context.operators(target, value, ["+=", "-=", "*="]):
            yield Repair(edit, Change.OPERATOR, node, "+" not in edit.text and not reads(value))
    if isinstance(target, ast.Subscript):
        yield from _added_to_entry(context, node, target, ("0", "[]"))
    if isinstance(value, ast.Dict) and len(value.keys) == 1 and value.keys[0]:
        key, item = context.text(value.keys[0]), context.text(value.values[0])
        yield from context.repairs(Change.VALUE, node, [f"{context.text(target)}[{key}] = {item}"])
    if "NoneType" in context.kinds(value):  # `items = items.sort()`
        yield from context.repairs(Change.OPERATOR, node, [context.text(value)])
    if isinstance(target, ast.Name) and isinstance(value, ast.Name):
        yield Repair(context.swap(target, value), Change.ORDER, node)
        yield from _old_value_kept(context, node)


def _old_value_kept(context: RepairContext, node: ast.Assign) -> Iterator[Repair]:
    """Hand a variable's value on to another, before a loop replaces it."""
    start, old = context.span(node)[0], context.text(node.targets[0])
    names = context.variables_of_kind(node, context.kinds(node.value))
    for name in names if _loops(context, node) and _has_own_lines(context, node) else ():
        line = f"{name} = {old}\n{_indent(context, node)}"
        yield Repair(Edit(start, start, line), Change.MISSING_STEP, node, far_fetched=True)


def _added_to_entry(
    context: RepairContext, node: Any, entry: ast.Subscript, starts: Sequence[str]
) -> list[Repair]:
    """Add to what a dict has for a key, which may be nothing yet."""
    owner, key, value = map(context.text, (entry.value, entry.slice, node.value))
    texts = [f"{owner}[{key}] = {owner}.get({key}, {start}) + {value}" for start in starts]
    return context.repairs(
        Change.VALUE, node, texts if "dict" in context.kinds(entry.value) else []
    )


def of_lone_expression(context: RepairContext, node: ast.Expr) -> Iterator[Repair]:
    value = node.value
    match value:
        case ast.Call(ast.Name("print"), [*_, shown]):
            yield from context.repairs(Change.RETURN, node, [f"return {context.text(shown)}"])
        case ast.Compare(left, [ast.Eq()], [right]):
            for edit in context.operators(left, right, ["="]):
                yield Repair(edit, Change.OPERATOR, node)
        case ast.Attribute():
            yield from context.repairs(Change.FUNCTION, node, [f"{context.text(node)}()"])
        case ast.Subscript(ast.Attribute() as method, item):
            called = f"{context.text(method)}({context.text(item)})"
            yield from context.repairs(Change.FUNCTION, node, [called])
        case ast.Call(ast.Attribute(owner, "append"), [item]):
            at_front = f"{context.text(owner)}.insert(0, {context.text(item)})"
            yield from context.repairs(Change.FUNCTION, node, [at_front], far_fetched=True)
        case ast.Call(ast.Attribute(owner, "remove"), [ast.Subscript(_, position)]):
            by_position = f"del {context.text(owner)}[{context.text(position)}]"
            yield from context.repairs(Change.FUNCTION, node, [by_position])
    function = getattr(value, "func", None)
    gives_none = (
        "NoneType" in context.kinds(value) or getattr(function, "attr", "") in CHANGING_METHODS
    )
    if getattr(function, "id", "print") != "print" or not gives_none:
        yield from _keeping_the_value(context, node)


def _keeping_the_value(context: RepairContext, node: ast.Expr) -> Iterator[Repair]:
    """Return, print or store a value that is thrown away."""
    text = context.text(node)
    yield from context.repairs(Change.RETURN, node, [f"return {text}"])
    if isinstance(context.scope(node), ast.Module) and "NoneType" not in context.kinds(node.value):
        yield from context.repairs(Change.MISSING_STEP, node, [f"print({text})"])
    kept = [f"{name} = {text}" for name in context.variables(node) if name in text]
    if isinstance(node.value, ast.Call):
        alike = context.variables_of_kind(node, context.kinds(node.value))
        kept += [f"{name} += {text}" for name in alike]
        kept += [f"{name} = {text}" for name in alike]
        kept += [f"{name}.append({text})" for name in context.variables_of_kind(node, ["list"])]
    yield from context.repairs(Change.VALUE, node, kept)


def _answers(context: RepairContext, node: ast.AST) -> list[str]:
    """Return the simple things that the node's function might return."""
    lengths = [f"len({name})" for name in context.variables_of_kind(node, SEQUENCES)]
    given = parameters(context.scope(node))
    return [*sorted(context.variables(node), key=given.__contains__), *lengths, *_STOCK_ANSWERS]


def _loops(context: RepairContext, node: ast.AST) -> list[Any]:
    return [ancestor for ancestor in context.ancestors(node) if isinstance(ancestor, Loop)]


def of_return(context: RepairContext, node: ast.Return) -> Iterator[Repair]:
    is_fixed = node.value is None or isinstance(node.value, ast.Constant)
    is_last = context.parents[node] is context.scope(node)
    for answer in _answers(context, node):
        # A constant in place of the function's whole work could only pass by luck.
        drops_work = answer in _STOCK_ANSWERS and not is_fixed
        if not (drops_work and is_last):
            yield from context.repairs(Change.RETURN, node, [f"return {answer}"], drops_work)
    if is_last and isinstance(getattr(node.value, "value", None), bool):  # It may take a count.
        counts = context.variables_of_kind(node, ["int"])
        tests = [f"return {name} {test}" for name in counts for test in ("== 1", "== 0", "> 0")]
        yield from context.repairs(Change.RETURN, node, tests)
    if node.value:
        value = context.text(node.value)
        stored = [f"{name} = {value}" for name in re.findall(r"self\.\w+", value)]
        texts = [f"raise ({value})", f"print({value})", *stored]
        yield from context.repairs(Change.RETURN, node, texts)
    if _loops(context, node):
        totals = context.variables_of_kind(node, context.kinds(node.value)) if node.value else []
        added = [f"{name} += {context.text(node).removeprefix('return ')}" for name in totals]
        yield from context.repairs(Change.RETURN, node, ["continue", "break", *added])


def of_break(context: RepairContext, node: ast.Break) -> Iterator[Repair]:
    yield from context.repairs(Change.BRANCH, node, ["continue"])
    ending = context.scope(node).body[-1]
    if not isinstance(ending, ast.Return | Loop):
        is_program = isinstance(context.scope(node), ast.Module)
        leaving = "raise SystemExit" if is_program else "return"
        yield from context.repairs(Change.MISSING_STEP, node, [leaving])
    if len(_loops(context, node)) > 1 and isinstance(ending, ast.Return):
        yield from context.repairs(Change.BRANCH, node, [context.text(ending)])


def other_keywords(context: RepairContext, node: ast.If | ast.While) -> Iterator[Repair]:
    start, _ = context.span(node)
    keyword = next(word for word in _OTHER_KEYWORDS if _begins_with(context, node, word))
    for other in _OTHER_KEYWORDS[keyword][: 1 if node.orelse else None]:
        edit = Edit(start, start + len(keyword), other)
        if other == "elif" and start and not node.col_offset:  # It joins two top-level statements.
            edit = Edit(start - 1, edit.end, "\nelif")
        yield Repair(edit, Change.BRANCH, node)


def of_branch(context: RepairContext, node: ast.If | ast.While) -> Iterator[Repair]:
    """Change the keyword, add to the condition, or put the branches in another order."""
    yield from other_keywords(context, node)
    yield from conditions.further_checks(context, node.test)
    yield from conditions.lower_bounds(context, node.test)
    if isinstance(node, ast.If) and _has_own_lines(context, node):
        yield from _branch_orders(context, node)
    yield from _unless_loop_ends(context, node)
    if isinstance(node, ast.If) and not node.orelse and _loops(context, node):
        counts = context.variables_of_kind(node, ["int"])
        starts = [f"else: {name} = {start}" for name in counts for start in (0, 1)]
        if target := getattr(_loops(context, node)[0], "target", None):
            item, names = context.text(target), context.variables_of_kind(node, SEQUENCES)
            starts += [f"else: {name} += {new}" for name in names for new in (item, f"[{item}]")]
        yield from _adding(context, node, Change.MISSING_STEP, starts, far_fetched=True)


def _unless_loop_ends(context: RepairContext, node: ast.If | ast.While) -> Iterator[Repair]:
    """Keep an `else` from catching the very word that is to end the loop round it."""
    test = getattr(next(iter(_loops(context, node)), None), "test", None)
    if test and node.orelse and not _begins_with(context, node.orelse[0], "elif"):
        start, end = context.span(node.body[-1])[1], context.span(node.orelse[0])[0]
        at = context.data.rfind(b"else", start, end)
        edit = Edit(at, at + len("else"), f"elif {context.text(test)}")
        yield Repair(edit, Change.MISSING_ELSE, node.orelse[0])


def _branch_orders(context: RepairContext, first: ast.If) -> Iterator[Repair]:
    """Put one branch of an `if` and its `elif`s earlier, or all of them backwards."""
    chain: list[Any] = [first]
    while chain[-1].orelse and _begins_with(context, chain[-1].orelse[0], "elif"):
        if not isinstance(chain[-1].orelse[0], ast.If):
            break  # It is only a name that begins with those letters.
        chain.append(chain[-1].orelse[0])
    starts = [context.span(part)[0] + len("if" if part is first else "elif") for part in chain]
    ends = [_lines(context, part.body[-1])[1] for part in chain]
    texts = [context.data[start:end].decode() for start, end in zip(starts, ends, strict=True)]
    joint = f"\n{_indent(context, first)}elif"
    up_by_one = itertools.pairwise(range(len(texts)))
    to_the_top = [(0, moved) for moved in range(2, len(texts))]
    for place, moved in (*up_by_one, *to_the_top):
        order = [*texts[:place], texts[moved], *texts[place:moved], *texts[moved + 1 :]]
        edit = Edit(starts[0], ends[-1], joint.join(order))
        yield Repair(edit, Change.BRANCH_ORDER, chain[place].test)
    if len(texts) > 2:
        edit = Edit(starts[0], ends[-1], joint.join(reversed(texts)))
        yield Repair(edit, Change.BRANCH_ORDER, first.test)


# Adding a statement


def missing_steps(context: RepairContext, node: ast.stmt) -> Iterator[Repair]:
    """Add a line at the end of a block, or in place of `pass`."""
    yield from _conversions_of_unpacked(context, node)
    if isinstance(node, Loop):
        yield from _repeated_steps(context, node)
        yield from _steps_for_each_turn(context, node)
        yield from _if_never_broken(context, node)
    parent = context.parents[node]
    is_pass, is_last = isinstance(node, ast.Pass), node is block_in(parent, node)[-1]
    if not (is_pass or is_last) or isinstance(node, _LEAVING):
        return
    yield from _adding(context, node, Change.MISSING_STEP, _small_steps(context, node))
    returns = [f"return {answer}" for answer in _answers(context, node)]
    if isinstance(parent, ast.FunctionDef) and is_last:
        yield from _adding(context, node, Change.RETURN, returns)
    elif is_pass or isinstance(parent, ast.If):
        yield from _adding(context, node, Change.MISSING_STEP, returns, far_fetched=True)
    if is_pass or _loops(context, node):
        steps = _larger_steps(context, node)
        yield from _adding(context, node, Change.MISSING_STEP, steps, far_fetched=True)


def _adding(
    context: RepairContext,
    node: ast.stmt,
    change: Change,
    lines: list[str],
    far_fetched: bool = False,
) -> list[Repair]:
    """Return a repair for each line, which puts it after the node or in place of a `pass`."""
    if isinstance(node, ast.Pass):
        return context.repairs(Change.VALUE, node, lines, far_fetched)
    if not _has_own_lines(context, node):
        return []
    return [Repair(_line_after(context, node, line), change, node, far_fetched) for line in lines]


def _conversions_of_unpacked(context: RepairContext, node: ast.stmt) -> Iterator[Repair]:
    """Make a number of one of the words in `name, age = line.split()`."""
    for part in getattr(node.targets[0], "elts", ()) if isinstance(node, ast.Assign) else ():
        if (name := context.text(part)) in context.variables_of_kind(node, ["str"]):
            lines = [f"{name} = {kind}({name})" for kind in ("int", "float")]
            yield from _adding(context, node, Change.CONVERSION, lines)


def _small_steps(context: RepairContext, node: ast.stmt) -> list[str]:
    """Return lines that leave a loop, move a count on, or keep the best value so far."""
    parent, loops = context.parents[node], _loops(context, node)
    counts = context.variables_of_kind(node, ["int"])
    steps = []
    if loops and parent is not loops[0]:  # To end the loop's own body would leave it one turn.
        steps += ["break", "continue"]
    if isinstance(context.scope(node), ast.Module) and isinstance(parent, ast.If):
        steps.append("raise SystemExit")
    if loops or isinstance(node, ast.Pass):
        steps += [f"{name} {sign} 1" for name in counts for sign in ("+=", "-=")]
    if loops and isinstance(parent, ast.If):  # A count may have to start again.
        steps += [f"{name} = {start}" for name in counts for start in (0, 1)]
        flags = context.variables_of_kind(node, ["bool"])
        steps += [f"{name} = {value}" for name in flags for value in (False, True)]
    match parent:
        case ast.If(ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right])):
            for best, other in (left, right), (right, left):
                if isinstance(best, ast.Name):
                    steps.insert(0, f"{best.id} = {context.text(other)}")
    return steps


def _repeated_steps(context: RepairContext, loop: Loop) -> Iterator[Repair]:
    """Do once more after a loop what is done in it."""
    inner = [node for node in ast.walk(loop) if isinstance(node, ast.If)]
    steps = [*loop.body, *(step for node in inner for step in (*node.body, *node.orelse))]
    lasts = [context.text(step) for step in steps if isinstance(step, _WORKING)]
    lasts += [re.sub(r"\[\w+( ?- ?1)?]", "[-1]", line) for line in lasts]  # for the last item
    lists = context.variables_of_kind(loop, SEQUENCES)
    lasts += [f"if {name}: {line}" for name in lists for line in lasts if f"({name})" in line]
    short = [node for node in inner if len(node.body) == 1 and isinstance(node.body[0], ast.Assign)]
    lasts += [f"if {context.text(node.test)}: {context.text(node.body[0])}" for node in short]
    lasts += ["print()"] if "end=" in context.text(loop) else []
    yield from _adding(context, loop, Change.MISSING_STEP, lasts)


def _steps_for_each_turn(context: RepairContext, loop: Loop) -> Iterator[Repair]:
    """Do again in each turn what is done before the loop, or keep the turn's item."""
    block = block_in(context.parents[loop], loop)
    firsts = [step for step in block[: block.index(loop)] if isinstance(step, ast.Assign)]
    lines = [context.text(step) for step in firsts if isinstance(loop, ast.While)]
    items = [context.text(loop.target)] if isinstance(loop, ast.For) else []
    kept = [context.text(step.targets[0]) for step in firsts]
    kept = [name for name in kept if name not in context.variables_of_kind(loop, ["list", "dict"])]
    lines += [f"{name} = {item}" for name in kept for item in items]
    if not isinstance(loop.body[-1], _LEAVING):
        yield from _adding(context, loop.body[-1], Change.MISSING_STEP, lines)


def _if_never_broken(context: RepairContext, loop: Loop) -> Iterator[Repair]:
    """Put an item at the end, when a search for its place has found none."""
    for call in within(loop, ast.Call) if within(loop, ast.Break) else ():
        match call:
            case ast.Call(ast.Attribute(owner, "insert"), [_, item]):
                line = f"else: {context.text(owner)}.append({context.text(item)})"
                yield from _adding(context, loop, Change.MISSING_STEP, [line])


def _larger_steps(context: RepairContext, node: ast.stmt) -> list[str]:
    """Return lines that combine any two variables."""
    variables = list(context.variables(node))
    lists, given = context.variables_of_kind(node, ["list"]), parameters(context.scope(node))
    loops = [loop for loop in _loops(context, node) if isinstance(loop, ast.For)]
    lists = [name for name in lists if name not in (context.text(loop.target) for loop in loops)]
    steps = [f"{items}.remove({item})" for items in lists for item in variables]
    steps += [f"{own}.append({item})" for own in lists if own not in given for item in variables]
    if isinstance(node, ast.Pass):
        for target, value in itertools.permutations(variables, 2):
            steps += [f"{target} = {value}", f"{target} += {value}"]
    return steps


def of_function(context: RepairContext, node: ast.FunctionDef) -> Iterator[Repair]:
    """Add a line at the top of a function: a starting value, or a special case."""
    body = body_after_docstring(node)
    if not body or not _has_own_lines(context, body[0]):
        return
    start, indent = context.span(body[0])[0], _indent(context, body[0])
    for use in ast.walk(node):
        if isinstance(use, ast.Name) and use.id in context.known.unset and use.id.islower():
            for line in (f"global {use.id}", *(f"{use.id} = {value}" for value in _STOCK_ANSWERS)):
                yield Repair(Edit(start, start, f"{line}\n{indent}"), Change.STARTING_VALUE, use)
            break
    for parameter in node.args.args:
        change, tests = _special_cases(context, node, parameter.arg)
        for test, answer in itertools.product(tests, (*_STOCK_ANSWERS, parameter.arg)):
            line = f"if {test}: return {answer}\n{indent}"
            yield Repair(Edit(start, start, line), change, parameter)


def _special_cases(
    context: RepairContext, function: ast.FunctionDef, name: str
) -> tuple[Change, list[str]]:
    """Return tests of the parameter `name` that the failing call would have met."""
    known = context.known
    if known.runs_away and name != "self":
        sizes = [f"len({name}) == 0", f"len({name}) <= 1"]
        return Change.BASE_CASE, [f"{name} == 0", f"{name} <= 1", *sizes]
    if name in known.small and len(function.args.args) == 1:
        return Change.BASE_CASE, [f"{name} <= {max(-1, known.small[name])}"]
    return Change.EMPTY_CASE, [f"len({name}) == 0"] if name in known.empty else []


# Moving a statement


def moves(context: RepairContext, node: ast.stmt) -> Iterator[Repair]:
    """Move a statement into or out of a block, alone or with the rest, or further down."""
    if isinstance(node, ast.Pass | ast.FunctionDef | ast.ClassDef):
        return
    if not _has_own_lines(context, node):
        return
    block = block_in(context.parents[node], node)
    position = block.index(node)
    previous = block[position - 1] if position else None
    following = None if node is block[-1] else block[position + 1]
    for anchor, after in _other_depths(context, node, previous, following):
        if _has_own_lines(context, anchor):
            is_odd = len(block) == 1 and not isinstance(node, _LEAVING)  # It leaves an empty block.
            yield Repair(_moved(context, node, anchor, after), Change.INDENTATION, node, is_odd)
    for outer in context.ancestors(node) if previous and following else ():
        if outer.end_lineno == block[-1].end_lineno if isinstance(outer, Loop | ast.If) else False:
            edit = _shifted(context, block[position:], _indent(context, outer))
            yield Repair(edit, Change.INDENTATION, node)
    if isinstance(previous, Loop | ast.If):
        yield from _taken_in(context, previous, block[position:])
    if following:
        yield from _put_off(context, node, following, block[-1])


def _put_off(
    context: RepairContext, node: ast.stmt, following: ast.stmt, last: ast.stmt
) -> Iterator[Repair]:
    """Move a statement past the next one, or to the end of its loop."""
    anchors = [following]
    if last is not following and isinstance(context.parents[node], Loop):
        anchors.append(last)
    for anchor in anchors:
        if _has_own_lines(context, anchor) and not isinstance(anchor, ast.Return):
            yield Repair(_moved(context, node, anchor, after=True), Change.ORDER, node)


def _taken_in(context: RepairContext, block: Any, later: list[ast.stmt]) -> Iterator[Repair]:
    """Make the statements that follow a loop or an `if` part of it, or its `else`."""
    while (
        isinstance(block, ast.If)
        and block.orelse
        and _begins_with(context, block.orelse[0], "elif")
    ):
        block = block.orelse[0]
    if getattr(block, "orelse", True) or not _has_own_lines(context, block.body[0]):
        return
    for count in range(1, min(len(later), _MOST_MOVED) + 1):
        start, end, text = _shifted(context, later[:count], _indent(context, block.body[0]))
        if count > 1:
            yield Repair(Edit(start - 1, end, f"\n{text}"), Change.INDENTATION, later[0])
        if isinstance(block, ast.If) or within(block, ast.Break):
            as_else = Edit(start - 1, end, f"\n{_indent(context, block)}else:\n{text}")
            yield Repair(as_else, Change.MISSING_ELSE, later[0])


def _shifted(context: RepairContext, statements: list[ast.stmt], indent: str) -> Edit:
    start, end = _lines(context, statements[0])[0], _lines(context, statements[-1])[1]
    lines = context.data[start:end].decode()
    return Edit(start, end, re.sub(f"(?m)^{_indent(context, statements[0])}", indent, lines))


def _other_depths(
    context: RepairContext, node: ast.stmt, previous: Any, following: Any
) -> list[tuple[Any, bool]]:
    """Return each statement that the node might belong beside, and whether it goes after that."""
    outer = [ancestor for ancestor in context.ancestors(node) if isinstance(ancestor, ast.stmt)]
    outer = [statement for statement in outer if not _begins_with(context, statement, "elif")]
    is_simple = isinstance(node, _SIMPLE)
    places: list[tuple[Any, bool]] = []
    if following is None:
        places += [(statement, True) for statement in outer[:3]]
    elif is_simple:
        places += [(statement, True) for statement in outer[:1]]
    if isinstance(node, ast.Assign | ast.AugAssign):
        places += [(statement, False) for statement in outer[:2]]
    if previous:
        places += [(last, True) for last in _last_statements(previous)]
    if is_simple and hasattr(following, "body"):
        places.append((following.body[0], False))
    if isinstance(node, ast.Assign):  # It may belong in each turn of a later loop that uses it.
        name = context.text(node.targets[0])
        for loop in within(context.parents[node], ast.stmt):
            if isinstance(loop, Loop) and loop.lineno > node.lineno and reads(loop, name):
                places.append((loop.body[0], False))
    return places


def _last_statements(node: ast.stmt) -> list[ast.stmt]:
    """Return the last statement of each branch of the node, and of the blocks that end with it."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return []
    blocks = getattr(node, "body", []), getattr(node, "orelse", [])
    ends = [block[-1] for block in blocks if block]
    return ends + _last_statements(ends[-1]) if ends else []


def _moved(context: RepairContext, node: ast.stmt, anchor: ast.stmt, after: bool) -> Edit:
    """Return the edit that puts `node` just before or after `anchor`, at the anchor's depth."""
    start, end = _lines(context, node)
    old_indent, new_indent = _indent(context, node), _indent(context, anchor)
    lines = context.data[start:end].decode().split("\n")
    text = "\n".join(new_indent + line.removeprefix(old_indent) for line in lines)
    text = f"\n{text}" if after else f"{text}\n"
    is_alone = len(block_in(context.parents[node], node)) == 1
    hole = f"{old_indent}pass" if is_alone else ""
    place = _lines(context, anchor)[1 if after else 0]
    if place <= start:
        return Edit(place, end, text + context.data[place:start].decode() + hole)
    return Edit(start, place, hole + context.data[end:place].decode() + text)


# Whole lines


def _lines(context: RepairContext, node: Any) -> tuple[int, int]:
    """Return the span from the start of its first line to the end of its last, less the newline."""
    return context.line_starts[node.lineno - 1], context.line_starts[node.end_lineno] - 1


def _indent(context: RepairContext, node: ast.stmt) -> str:
    """Return whatever comes before the node on its line."""
    return context.data[_lines(context, node)[0] : context.span(node)[0]].decode()


def _begins_with(context: RepairContext, node: ast.stmt, word: str) -> bool:
    return context.data.startswith(word.encode(), context.span(node)[0])


def _has_own_lines(context: RepairContext, node: ast.stmt) -> bool:
    """Return whether the statement shares its lines with nothing but a comment."""
    if _indent(context, node).strip() or _begins_with(context, node, "elif"):
        return False
    rest = context.data[context.span(node)[1] : _lines(context, node)[1]].strip()
    return not rest or rest.startswith(b"#")


def _line_after(context: RepairContext, node: ast.stmt, text: str) -> Edit:
    end = _lines(context, node)[1]
    return Edit(end, end, f"\n{_indent(context, node)}{text}")
