"""Parsing Python 2's syntax with fissix, which is imported only when it is needed."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from grader.submission.limits import MAX_NODES
from grader.submission.parse.compiling import TooComplex
from grader.submission.parse.scanning import masked

Node = Any  # of fissix, which has no type annotations

_PRINT_FUNCTION = re.compile(r"^from +__future__ +import[\w\s,(\\]{1,200}print_function", re.M)


def has_print_statement(text: str) -> bool:
    return not _PRINT_FUNCTION.search(masked(text))


def parse_python2(text: str) -> Iterator[tuple[str, Node]]:
    """Every node and its kind, parents first; a token's kind is its type, such as "NUMBER"."""
    from fissix import pytree
    from fissix.pgen2 import driver, parse, token, tokenize

    grammar = _grammar(print_statement=has_print_statement(text))
    tokens = _bounded(tokenize.generate_tokens(io.StringIO(text + "\n").readline))
    try:
        pending = [driver.Driver(grammar, pytree.convert).parse_tokens(tokens)]
    except parse.ParseError as error:
        line, column = error.context[1]
        raise SyntaxError("invalid syntax", ("", line, column + 1, "")) from None
    except (tokenize.TokenError, KeyError, AssertionError):  # it says nothing useful of the place
        raise SyntaxError("invalid syntax") from None
    while pending:
        node = pending.pop()
        yield grammar.number2symbol.get(node.type) or token.tok_name[node.type], node
        pending += reversed(node.children)


def _bounded(tokens: Iterator[object]) -> Iterator[object]:
    for count, token in enumerate(tokens):
        if count > 1.5 * MAX_NODES:
            raise TooComplex
        yield token


@cache
def _grammar(*, print_statement: bool) -> Any:
    import fissix
    from fissix.pgen2 import pgen

    # fissix's own loader keeps a pickle in the home folder, and fails where it cannot write there.
    grammar = pgen.generate_grammar(str(Path(fissix.__file__).with_name("Grammar.txt")))
    if not print_statement:
        del grammar.keywords["print"]
    return grammar
