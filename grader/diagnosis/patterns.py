"""Beginners' mistakes that can be recognised, on lines that the failing call ran.

Each is strict: it reads the values that the code had as well as its shape, and what it says would
be true even of a program that happened to be right.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any

from grader.diagnosis.clues import CALLABLES, NUMBERS, Clue, Sighting, Weight, kind_in_words
from grader.diagnosis.code import Function, Loop, names, parameters, within
from grader.feedback.errors import closest

Pattern = Callable[[Sighting], Iterator[Clue]]
_PATTERNS: list[Pattern] = []
_CONTAINERS = frozenset({"list", "dict", "set", "deque"})
_CHANGERS = frozenset(
    {"append", "extend", "insert", "remove", "sort", "reverse", "clear", "add", "update"}
)
_PURE = frozenset(
    {"sorted", "reversed", "list", "tuple", "str", "abs", "round", "len", "sum", "max", "min"}
)
_SEQUENCES = frozenset({"list", "tuple", "str"})


def recognise(sighting: Sighting) -> list[Clue]:
    return [clue for find in _PATTERNS for clue in find(sighting)]


def _pattern(find: Pattern) -> Pattern:
    _PATTERNS.append(find)
    return find


def _mistake(label: str, node: Any, text: str, seen: str = "") -> Clue:
    return Clue(Weight.MISTAKE, label, node, text, seen)


def _sign(label: str, node: Any, text: str, seen: str = "") -> Clue:
    return Clue(Weight.SIGN, label, node, text, seen)


def _text(node: ast.AST) -> str:
    return ast.unparse(node)


def none_from(sighting: Sighting, node: Any) -> Clue | None:
    """If `node` is a call such as `items.sort()`, which has no result to use."""
    match node:
        case ast.Call(ast.Attribute(owner, method)) if method in _CHANGERS:
            kinds = sighting.kinds(owner) & _CONTAINERS
            if kinds and sighting.kinds(node) == {"NoneType"}:
                text = (
                    f"`{method}` changes the {min(kinds)} itself and gives back None, and it is "
                    "that None which is used here."
                )
                return _mistake("none-from-method", node, text)
        case ast.Call(ast.Name("print")) if sighting.kinds(node) == {"NoneType"}:
            text = (
                "print shows a value and gives back None, and it is that None which is used here."
            )
            return _mistake("none-from-method", node, text)
    return None


@_pattern
def _none_kept(sighting: Sighting) -> Iterator[Clue]:
    for call in sighting.ran(ast.Call):
        user = sighting.code.parents[call]
        match user:
            case ast.Assign([ast.Name(name)]):
                is_used = bool(names(sighting.code.scope(user), ast.Load, name))
            case ast.Return():
                is_used = sighting.expected is not None and sighting.expected.kind != "NoneType"
                is_used = is_used and sighting.code.scope(user) is sighting.trace.top.function
            case _:
                is_used = isinstance(user, ast.Assign | ast.Call | ast.Compare)
        if is_used and (clue := none_from(sighting, call)):
            yield clue


def _is_kept_elsewhere(sighting: Sighting, value: ast.expr) -> bool:
    """Its function also made the same call to store or return the result."""
    code = sighting.code
    return any(
        _text(call) == _text(value)
        and code.scope(call) is code.scope(value)
        and isinstance(code.statement(call), ast.Assign | ast.AugAssign | ast.Return)
        for call in sighting.ran(ast.Call)
    )


@_pattern
def _does_nothing(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran(ast.Expr):
        value, kinds = statement.value, sighting.kinds(statement.value)
        if not kinds or any(isinstance(a, ast.Try) for a in sighting.code.ancestors(statement)):
            continue  # it may be there to see whether it raises
        if _is_kept_elsewhere(sighting, value):
            continue
        unused = (
            "This works out a new value, which is then thrown away: it is not stored or returned."
        )
        match value:
            case ast.Attribute() | ast.Name() if kinds <= CALLABLES:
                text = "This names a function without calling it, so nothing happens."
                yield _mistake("not-called", value, f"{text} A call needs round brackets.")
            case ast.Compare(_, [ast.Eq()]):
                text = "== only compares, so this line changes nothing."
                yield _mistake("compares-not-assigns", value, text)
            case ast.BinOp() | ast.Compare() | ast.Subscript():
                yield _mistake("result-not-used", value, unused)
            case ast.Call(ast.Name(name)) if name.endswith(("Error", "Exception")):
                yield _mistake(
                    "error-not-raised", value, "This makes an error, and does not raise it."
                )
            case ast.Call(ast.Name(name)) if name in (*_PURE, "int", "float"):
                if not sighting.code.functions_named(name):
                    yield _mistake("result-not-used", value, unused)
            case ast.Call(ast.Attribute(owner, method)) if sighting.kinds(owner) == {"str"}:
                text = (
                    f"A string never changes: `{method}` gives back a new value, which is not kept."
                )
                yield _mistake("result-not-used", value, text)


@_pattern
def _helper_gives_nothing(sighting: Sighting) -> Iterator[Clue]:
    for function in sighting.trace.fell_off:
        is_bare = isinstance(function, Function) and not within(function, ast.Return)
        for call in sighting.ran(ast.Call) if is_bare else ():
            is_used = not isinstance(sighting.code.parents[call], ast.Expr | ast.Return)
            is_its = _text(call.func) in (function.name, f"self.{function.name}")
            if is_used and is_its and sighting.kinds(call) == {"NoneType"}:
                text = f"{function.name} has no `return`, so line {call.lineno} gets None from it."
                yield _mistake("returned-nothing", function.body[-1], text)


@_pattern
def _own_result_dropped(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran(ast.Expr):
        call, name = statement.value, sighting.code.function_name(statement)
        is_recursive = isinstance(call, ast.Call) and _text(call.func) in (name, f"self.{name}")
        if is_recursive and sighting.kinds(call) - {"NoneType"}:
            yield _sign(
                "result-not-used", call, f"What this call of {name} returns is thrown away."
            )


@_pattern
def _not_called(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran_any(ast.Attribute, ast.Name):
        user = sighting.code.parents[node]
        is_tested = getattr(user, "test", None) is node or isinstance(
            user, ast.BoolOp | ast.UnaryOp
        )
        is_value = isinstance(user, ast.BinOp | ast.For | ast.FormattedValue)
        is_value |= isinstance(user, ast.Call) and _text(user.func) == "print" and node in user.args
        # A function that was passed in or made here may well be tested, compared or returned.
        name = getattr(node, "attr", "") or _text(node)
        is_method = isinstance(node, ast.Attribute) and "function" not in sighting.kinds(node)
        is_value |= is_method and isinstance(user, ast.Compare | ast.Return)
        is_value |= (
            isinstance(user, ast.Call) and _text(user.func) in _PURE and user.args[:1] == [node]
        )
        is_tested &= is_method or bool(sighting.code.functions_named(name))
        if (is_tested or is_value) and sighting.kinds(node) <= CALLABLES:
            text = f"`{name}` is named here and not called, so this is the function itself."
            yield _mistake("not-called", node, f"{text} A call needs round brackets.")


def _always_leaves(block: list[ast.stmt]) -> Any:
    """The last `return` or `break` of a block that no run gets to the end of."""
    for statement in block:
        if isinstance(statement, ast.Return | ast.Break):
            return statement
        if isinstance(statement, ast.If):
            endings = _always_leaves(statement.body), _always_leaves(statement.orelse)
            if all(endings):
                return endings[1]
    return None


@_pattern
def _loop_that_cannot_repeat(sighting: Sighting) -> Iterator[Clue]:
    for loop in sighting.ran_any(ast.For, ast.While):
        leaving = _always_leaves(loop.body)
        if leaving and loop.body[0] in sighting.counts and not within(loop, ast.Continue):
            word = "return" if isinstance(leaving, ast.Return) else "break"
            text = (
                f"With this `{word}` where it is, the loop on line {loop.lineno} always ends in "
                "its first turn, and never gets to a second."
            )
            first = next(
                (each for each in within(loop, ast.stmt) if type(each) is type(leaving)), None
            )
            yield Clue(Weight.MISTAKE, "leaves-loop-at-once", leaving, text, also=first)


@_pattern
def _changed_while_looping(sighting: Sighting) -> Iterator[Clue]:
    for loop, statement in sighting.trace.resized.items():
        block = sighting.code.block(statement)
        if loop in sighting.code.ancestors(statement) and not _always_leaves(block):
            text = (
                f"This changes the length of {sighting.code.quote(loop.iter)} while the loop on "
                f"line {loop.lineno} is going through it, so the loop can lose its place."
            )
            yield Clue(Weight.MISTAKE, "changes-what-it-loops-over", statement, text, also=loop)


def _is_starting_value(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) or _text(node) in ("[]", "()", "{}", "set()", "list()")


def _builds_up(statement: Any, name: str) -> bool:
    match statement:
        case ast.AugAssign(ast.Name(target) | ast.Subscript(ast.Name(target))):
            return target == name
        case ast.Assign([ast.Name(target)], value):
            return target == name and bool(names(value, ast.Load, name))
        case ast.Assign([ast.Subscript(ast.Name(target))]):
            return target == name
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(target), method))):
            return target == name and method in _CHANGERS
    return False


@_pattern
def _starts_again_each_turn(sighting: Sighting) -> Iterator[Clue]:
    code = sighting.code
    for statement in sighting.ran(ast.Assign):
        loop, target = code.parents[statement], statement.targets[0]
        if not (isinstance(loop, Loop) and isinstance(target, ast.Name)):
            continue
        builders = [each for each in within(loop, ast.stmt) if _builds_up(each, target.id)]
        reads = names(code.scope(statement), ast.Load, target.id)
        inside = [each for each in reads if loop in code.ancestors(each)]
        if (
            _is_starting_value(statement.value)
            and sighting.counts[statement] > sighting.counts.get(loop, 0)
            and builders
            and all(code.statement(each) in builders for each in inside)
            and len(inside) < len(reads)
        ):
            text = (
                f"`{target.id}` starts again here in every turn of the loop, and loses what it had."
            )
            yield _mistake("reset-in-loop", statement, text)


@_pattern
def _comparisons(sighting: Sighting) -> Iterator[Clue]:
    quote = sighting.code.quote
    for node in sighting.ran(ast.Compare):
        left, right, operator = node.left, node.comparators[0], node.ops[0]
        ours, theirs = sighting.kinds(left), sighting.kinds(right)
        if (
            isinstance(operator, ast.Eq | ast.Is)
            and theirs == {"type"}
            and ours <= _SEQUENCES | NUMBERS
        ):
            text = f"This asks whether {quote(left)} is the class {quote(right)} itself."
            yield _mistake("never-equal", node, text)
        if len(node.ops) > 1 or len(ours) != 1 or len(theirs) != 1:
            continue
        one, other = min(ours), min(theirs)
        values = [sighting.histories[n].last for n in (left, right) if n in sighting.histories]
        texts = [value.text for value in values]
        texts += [repr(n.value) for n in (left, right) if isinstance(n, ast.Constant)]
        if isinstance(operator, ast.Eq | ast.NotEq) and one != other:
            both = ours | theirs
            if both <= _SEQUENCES | NUMBERS and not both <= NUMBERS:
                text = (
                    f"{quote(left)} is {kind_in_words(one)} here and {quote(right)} is "
                    f"{kind_in_words(other)}, and those are never equal."
                )
                # `x == [] or x == ()` means to ask both.
                is_one_of_many = isinstance(sighting.code.parents[node], ast.BoolOp)
                look_alike = len({text.strip("'[](),") for text in texts}) == 1
                if not is_one_of_many and (look_alike or both & NUMBERS):
                    yield (_mistake if look_alike else _sign)("never-equal", node, text)
        elif (
            isinstance(operator, ast.Is | ast.IsNot)
            and one == other
            and one in _SEQUENCES | NUMBERS
        ):
            says_same = (sighting.histories[node].last.text == "True") == isinstance(
                operator, ast.Is
            )
            if texts[0] == texts[1] and "..." not in texts[0] and not says_same:
                text = (
                    "`is` asks whether two things are one object, which equal values need not be."
                )
                yield _mistake("is-for-equals", node, text, f"Both sides were {texts[0]}.")
        elif isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE) and one == other == "str":
            are_numbers = all(text[1:-1].isdigit() for text in texts)
            if are_numbers and len({*map(len, texts)}) > 1:
                text = "These are strings, which are compared letter by letter and not as numbers."
                yield _sign("compares-text", node, text, f"They were {texts[0]} and {texts[1]}.")


@_pattern
def _fixed_conditions(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran(ast.BoolOp):
        first, *others = node.values
        bare = [each for each in others if isinstance(each, ast.Constant) and each.value]
        if isinstance(node.op, ast.Or) and isinstance(first, ast.Compare) and bare:
            text = (
                f"This is always true: `or` does not repeat the comparison, and "
                f"{sighting.code.quote(bare[0])} on its own counts as true."
            )
            yield _mistake("always-true", node, text)
        match node:
            case ast.BoolOp(
                ast.Or(),
                [
                    ast.Compare(one, [ast.NotEq()], [ast.Constant(this)]),
                    ast.Compare(other, [ast.NotEq()], [ast.Constant(that)]),
                    *_,
                ],
            ) if _text(one) == _text(other) and this != that and not within(node, ast.Call):
                text = "This is always true: any value differs from at least one of these."
                yield _mistake("always-true", node, text)
    for branch in sighting.ran_any(ast.If, ast.While, ast.IfExp):
        test = branch.test
        if isinstance(test, ast.Constant) and not (test.value and isinstance(branch, ast.While)):
            text = f"This test is always {str(bool(test.value)).lower()}, whatever the values are."
            yield _mistake("fixed-condition", test, text)


@_pattern
def _never_reached(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran_any(ast.Return, ast.Break):
        block = sighting.code.block(statement)
        for following in block[block.index(statement) + 1 :][:1]:
            is_comment = isinstance(getattr(following, "value", None), ast.Constant)
            if not (
                is_comment or isinstance(following, ast.Pass | ast.Break | ast.Return | Function)
            ):
                text = f"This line can never run, because line {statement.lineno} leaves first."
                yield _sign("never-reached", following, text)


@_pattern
def _slips_in_assignment(sighting: Sighting) -> Iterator[Clue]:
    code = sighting.code
    for statement in sighting.ran(ast.Assign):
        target, value, block = statement.targets[0], statement.value, code.block(statement)
        if isinstance(value, ast.UnaryOp) and isinstance(value.op, ast.UAdd):
            text = "=+ is not +=. It replaces the value, and does not add to it."
            yield _mistake("equals-plus", statement, text)
        for following in block[block.index(statement) + 1 :][:1]:
            match following:
                case ast.Assign([back], kept) if (_text(back), _text(kept)) == (
                    _text(value),
                    _text(target),
                ):
                    text = (
                        f"This does not swap the two: {code.quote(target)} is overwritten here "
                        f"before line {following.lineno} reads it."
                    )
                    yield _mistake("swap-loses-value", statement, text)


@_pattern
def _set_and_never_read(sighting: Sighting) -> Iterator[Clue]:
    code = sighting.code
    for statement in sighting.ran_any(ast.Assign, ast.AugAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        scope = code.scope(statement)
        if not (isinstance(target, ast.Name) and isinstance(scope, Function)):
            continue
        loops = code.loops_round(statement)
        is_loop_variable = any(
            _text(getattr(each, "target", each.body[0])) == target.id for each in loops[:1]
        )
        start = (
            loops[-1].lineno if loops and not is_loop_variable else (statement.end_lineno or 0) + 1
        )
        reads = [n for n in ast.walk(scope) if isinstance(n, ast.Name) and n.id == target.id]
        reads = [each for each in reads if isinstance(each.ctx, ast.Load)]
        is_declared = [*within(scope, ast.Global), *within(scope, ast.Nonlocal)]
        inner = within(scope, ast.FunctionDef)
        if is_declared or inner or any(n.lineno >= start for n in reads):
            continue
        if any(n.lineno == statement.lineno and code.statement(n) is not statement for n in reads):
            continue
        owner = code.parents[scope]
        attributes = {each.attr for each in ast.walk(owner) if isinstance(each, ast.Attribute)}
        if isinstance(owner, ast.ClassDef) and target.id in attributes:
            text = (
                f"This sets a variable `{target.id}` that is gone when {scope.name} ends. "
                "It is not the object's attribute of that name."
            )
            yield _mistake("needs-self", target, text)
        elif is_loop_variable and isinstance(loops[0], ast.For):
            text = (
                f"This changes only the variable `{target.id}`, which the loop sets afresh in each "
                f"turn. {code.quote(loops[0].iter)} stays as it was."
            )
            if sighting.kinds(statement.value).isdisjoint(_CONTAINERS):
                yield _mistake("changes-loop-variable", target, text)
        elif isinstance(statement, ast.Assign) and target.id in parameters(scope):
            text = f"This gives `{target.id}` a new value that the caller never sees."
            yield _sign("value-never-used", target, text)
        elif not reads and isinstance(statement, ast.Assign):
            known = [*parameters(scope), *(each.id for each in names(scope, ast.Load))]
            if close := closest(target.id, known, 0.8):
                text = f"`{target.id}` is set here and never used. There is also a `{close}`."
                yield _sign("value-never-used", target, text)


@_pattern
def _shared_rows(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran(ast.BinOp):
        match node:
            case ast.BinOp(ast.List([row]), ast.Mult()) if sighting.kinds(row) == {"list"}:
                text = (
                    "This repeats one and the same inner list, so a change to one row shows in all."
                )
                yield _mistake("shared-rows", node, text)


@_pattern
def _kept_between_calls(sighting: Sighting) -> Iterator[Clue]:
    code = sighting.code
    changed = [
        call.func.value
        for call in sighting.ran(ast.Call)
        if isinstance(call.func, ast.Attribute) and call.func.attr in _CHANGERS
    ]
    changed += [
        each.value
        for statement in sighting.ran_any(ast.Assign, ast.AugAssign)
        for each in within(statement, ast.Subscript)
        if isinstance(each.ctx, ast.Store)
    ]
    for node in changed:
        seen, scope = sighting.histories.get(node), code.scope(node)
        if (
            seen
            and seen.first.kind in _CONTAINERS
            and seen.first.size  # it was not empty when the call began
            and (home := _lasting_home(sighting, node, scope))
        ):
            place, owner = home
            text = f"This {seen.first.kind} is made only once, and {owner} shares it."
            yield Clue(Weight.SIGN, "keeps-state", place, text)


def _lasting_home(sighting: Sighting, node: Any, scope: Any) -> tuple[Any, str] | None:
    """Where a container that outlives the call was made, and who shares it."""
    code, owner = sighting.code, sighting.code.parents.get(scope)
    if isinstance(node, ast.Attribute) and isinstance(owner, ast.ClassDef):
        setters = [
            each
            for each in ast.walk(owner)
            if isinstance(each, ast.Assign) and _text(each.targets[0]) == _text(node)
        ]
        if len(setters) == 1:
            return _lasting_home(sighting, setters[0].value, code.scope(setters[0]))
        made = [] if setters else names(owner, ast.Store, node.attr)
        return (code.statement(made[0]), f"every {owner.name}") if made else None
    if not (isinstance(node, ast.Name) and isinstance(scope, Function)):
        return None
    if names(scope, ast.Store, node.id):
        return None
    if node.id in parameters(scope):
        defaults = dict(zip(parameters(scope)[::-1], scope.args.defaults[::-1], strict=False))
        default = defaults.get(node.id)
        is_container = isinstance(default, ast.List | ast.Dict | ast.Set)
        return (default, f"every call of {scope.name} that leaves it out") if is_container else None
    made = names(owner, ast.Store, node.id) if isinstance(owner, ast.Module) else []
    is_one_run = not sighting.entry.name
    return (code.statement(made[0]), "every call") if len(made) == 1 and not is_one_run else None


def misspelt_special_methods(owner: ast.ClassDef) -> Iterator[Clue]:
    methods = {each.name: each for each in within(owner, ast.FunctionDef)}
    for name, method in methods.items():
        is_meant_init = name.strip("_") == "int" and not within(method, ast.Return)
        meant = "init" if is_meant_init else name.strip("_")
        is_special = meant in ("init", "str", "repr", "eq", "len") and name[0] == name[-1] == "_"
        if is_special and f"__{meant}__" not in methods:
            text = f"Python looks for `__{meant}__`, spelt exactly so, and does not use `{name}`."
            yield _mistake("misspelt", method, text)


@_pattern
def _special_methods(sighting: Sighting) -> Iterator[Clue]:
    used = {kind for seen in sighting.histories.values() for kind in seen.kinds}
    for owner in sighting.code.all(ast.ClassDef):
        if owner.name in used:
            yield from misspelt_special_methods(owner)


@_pattern
def _text_split_into_letters(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran(ast.AugAssign):
        added = sighting.histories.get(statement.value)
        is_word = added and added.kinds == {"str"} and (added.last.size or 0) > 1
        if is_word and sighting.kinds(statement.target) == {"list"}:
            text = "+= adds a string to a list one letter at a time, and not as one item."
            yield _mistake("adds-item-to-list", statement, text)


@_pattern
def _line_keeps_its_end(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran(ast.Compare):
        sides = [sighting.histories.get(each) for each in (node.left, *node.comparators)]
        ended = [seen.first.text for seen in sides if seen and seen.first.text.endswith("\\n'")]
        is_equality = isinstance(node.ops[0], ast.Eq | ast.NotEq)
        if is_equality and len(ended) == 1 and "\\n" not in _text(node):
            text = "One side of this comparison still has the newline that ends its line."
            yield _sign("keeps-newline", node, text, f"It was {ended[0]}.")


@_pattern
def _position_of_first_copy(sighting: Sighting) -> Iterator[Clue]:
    for call in sighting.ran(ast.Call):
        match call:
            case ast.Call(ast.Attribute(owner, "index" | "remove" as method), [item]):
                items, wanted = sighting.histories.get(owner), sighting.histories.get(item)
                # The code has one copy in hand, and so may think that it reaches that one.
                loops = sighting.code.loops_round(call)
                in_hand = [_text(each.target) for each in loops if isinstance(each, ast.For)]
                if not (items and wanted and items.last.is_whole and _text(item) in in_hand):
                    continue
                if _occurrences(items.last.text, wanted.last.text) > 1:
                    text = f"`{method}` always goes to the first copy of a repeated value."
                    seen = f"{wanted.last.text} is in {items.last.text} more than once."
                    yield _sign("first-copy-only", call, text, seen)


def _occurrences(items: str, item: str) -> int:
    try:
        return int(ast.literal_eval(items).count(ast.literal_eval(item)))
    except (ValueError, SyntaxError, TypeError, AttributeError):
        return 0


@_pattern
def _order_lost_in_set(sighting: Sighting) -> Iterator[Clue]:
    expected, got = sighting.expected, sighting.entry.result
    if expected and expected != got and sorted(expected.text) == sorted(got.text):
        for node in sighting.ran_any(ast.Call, ast.SetComp):
            user = sighting.code.parents[node]
            is_read_out = isinstance(user, ast.For | ast.comprehension) or (
                isinstance(user, ast.Call) and _text(user.func) in ("list", "tuple", "''.join")
            )
            if is_read_out and sighting.kinds(node) == {"set"}:
                text = "A set does not keep its items in the order that they came in."
                yield _mistake("set-loses-order", node, text)


@_pattern
def _error_swallowed(sighting: Sighting) -> Iterator[Clue]:
    for attempt in sighting.ran(ast.Try):
        for handler in attempt.handlers:
            catches_all = handler.type is None or _text(handler.type) == "Exception"
            hid = handler.body[0] in sighting.trace.counts and not within(handler, ast.Raise)
            if hid and (catches_all or sighting.should_raise):
                text = "An error was raised during this call, and this `except` caught it."
                yield _sign("error-hidden", handler.body[0], text)


@_pattern
def _unfinished(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran(ast.Pass):
        parent = sighting.code.parents[statement]
        # `if seen: pass else: ...` is meant, and so is a template's `pass` above the real code.
        is_meant = getattr(parent, "orelse", None) and sighting.code.block(statement) == [statement]
        is_left_over = isinstance(parent, Function) and statement is not parent.body[-1]
        if sighting.should_raise and isinstance(parent, ast.If) and not parent.orelse:
            text = "The call that should raise an error gets here, and `pass` does nothing."
            yield _mistake("error-not-raised", statement, text)
        elif not (is_meant or is_left_over or isinstance(parent, ast.ExceptHandler)):
            yield _sign(
                "does-nothing", statement, "The failing call ran this, and `pass` does nothing."
            )
    function = sighting.trace.top.function
    read = {each.id for each in ast.walk(function) if isinstance(each, ast.Name)}
    for name in parameters(function):
        if name not in (*read, "self", "cls") and not name.startswith("_"):
            (place,) = (
                each for each in ast.walk(function.args) if getattr(each, "arg", "") == name
            )
            text = f"{function.name} never uses `{name}`, so what it does cannot depend on it."
            yield _sign("unused-parameter", place, text)
