"""Word Wrangler in a terminal."""

from __future__ import annotations

import shutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from poc_wrangler_provided import WordWrangler

_HELP = "Type a guess, a number to peek at that word, /new WORD to start again, or /quit."


def _board(strings: list[str]) -> str:
    cells = [f"{number:>3} {string:<9}" for number, string in enumerate(strings, 1)]
    across = max(1, shutil.get_terminal_size().columns // len(cells[0]))
    rows = (cells[start : start + across] for start in range(0, len(cells), across))
    return "\n".join("".join(row).rstrip() for row in rows)


def _move(wrangler: WordWrangler, line: str) -> str:
    """Make the move, and return what to show."""
    command, _, word = line.partition(" ")
    count = len(wrangler.get_strings())
    if command == "/new" or not count:
        started = wrangler.start_game(word if command == "/new" else line)
        return (
            f"{_board(wrangler.get_strings())}\n{wrangler.message}\n{_HELP}"
            if started
            else wrangler.message
        )
    if line.isdecimal() and 1 <= int(line) <= count:
        wrangler.peek(int(line) - 1)
    elif not line.isalpha():
        return _HELP
    elif not wrangler.enter_guess(line):
        return wrangler.message
    return f"{_board(wrangler.get_strings())}\n{wrangler.message}"


def play(wrangler: WordWrangler) -> None:
    print(wrangler.message)
    try:
        while (line := input("guess> " if wrangler.word else "word> ").strip()) != "/quit":
            print(_move(wrangler, line))
    except (EOFError, KeyboardInterrupt):
        print()
