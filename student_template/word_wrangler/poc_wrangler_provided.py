"""The Word Wrangler game, played with your functions. You need not read or change this file.

python word_wrangler.py                 in a window, or in the terminal if there is no display
python word_wrangler.py --terminal      in the terminal
python word_wrangler.py --words FILE    with another dictionary, one word to a line
"""

from __future__ import annotations

import argparse
import multiprocessing
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from wrangler_search import Search

LONGEST_WORD = 8  # nine letters make nearly a million strings
_HERE = Path(__file__).resolve().parent
_DICTIONARIES = (_HERE / "dictionary.txt", Path("/usr/share/dict/words"), _HERE / "few_words.txt")


class WordWrangler:
    """The state of the game. After each move, `message` says what happened."""

    def __init__(
        self,
        words: Iterable[str],
        remove_duplicates: Callable[..., Any],
        intersect: Callable[..., Any],
        merge_sort: Callable[..., Any],
        gen_all_strings: Callable[..., Any],
    ) -> None:
        self._words = _playable(words)
        self._functions = {
            "gen_all_strings": gen_all_strings,
            "merge_sort": merge_sort,
            "remove_duplicates": remove_duplicates,
            "intersect": intersect,
        }
        self._answers: list[str] = []
        self._found: set[str] = set()
        self.word = ""
        self.message = self._invitation()

    def _invitation(self) -> str:
        if not self._words:
            return "There are no words to play with. load_words must return a list of words."
        example = "stream" if "stream" in self._words else self._words[0]
        return f"Enter a word, such as {example}, then guess the words that its letters make."

    def start_game(self, word: str) -> bool:
        """Start a game with `word`, and say whether that worked."""
        search = self.begin_search(word)
        while search and not search.is_over(wait=0.1):
            pass
        return search is not None and self.finish_search(search)

    def begin_search(self, word: str) -> Search | None:
        """The first half of `start_game`, for a window that must not wait."""
        word = word.strip().lower()
        if not (self._words and word):
            self.message = self._invitation()
        elif len(word) > LONGEST_WORD:
            self.message = f"Choose a word of at most {LONGEST_WORD} letters."
        elif word not in self._words:
            self.message = f"{word!r} is not in the dictionary."
        else:
            return Search(word, self._words, self._functions)
        return None

    def finish_search(self, search: Search) -> bool:
        if search.problem:
            self.message = search.problem
            return False
        self.word, self._answers, self._found = search.word, search.answers, {search.word}
        self._announce(f"Find the words hidden in {search.word}.")
        return True

    def enter_guess(self, guess: str) -> bool:
        """Reveal `guess` if it is one of the hidden words, and say whether it was."""
        guess = guess.strip().lower()
        if not self._answers:
            self.message = self._invitation()
        elif guess in self._found:
            self._announce(f"You already have {guess}.")
        elif guess not in self._answers:
            self._announce(f"{guess!r} is not one of them.")
        else:
            self._found.add(guess)
            self._announce(f"Yes, {guess}!")
            return True
        return False

    def peek(self, index: int) -> None:
        """Reveal the word at `index` in `get_strings()`."""
        self._found.add(self._answers[index])
        self._announce(f"That one is {self._answers[index]}.")

    def get_strings(self) -> list[str]:
        """The game's words in alphabetical order, with asterisks for those still hidden."""
        return [word if word in self._found else "*" * len(word) for word in self._answers]

    def _announce(self, news: str) -> None:
        left = len(self._answers) - len(self._found)
        self.message = f"{news} {left} to go." if left else f"{news} That is all of them!"


def _playable(words: object) -> list[str]:
    """System dictionaries also hold names, apostrophes and single letters."""
    if isinstance(words, (str, bytes)) or not isinstance(words, Iterable):
        return []
    texts = (word.decode(errors="replace") if isinstance(word, bytes) else word for word in words)
    cleaned = {word.strip().lstrip("\ufeff") for word in texts if isinstance(word, str)}
    if sum(map(str.isupper, cleaned)) > len(cleaned) / 2:
        cleaned = {word.lower() for word in cleaned}
    return sorted(w for w in cleaned if w.isalpha() and w.islower() and 1 < len(w) <= LONGEST_WORD)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Play Word Wrangler.")
    parser.add_argument("--words", metavar="FILE", help="a dictionary, one word to a line")
    parser.add_argument("--terminal", action="store_true", help="play without a window")
    return parser.parse_known_args()[0]


def find_dictionary() -> str:
    """The file named by --words, else the kit's, else the system's, else a small list."""
    chosen = _options().words
    if chosen is None:
        return str(next((path for path in _DICTIONARIES if path.is_file()), _DICTIONARIES[-1]))
    if not Path(chosen).is_file():
        sys.exit(f"--words {chosen}: there is no such file")
    return str(chosen)


def run_game(wrangler: WordWrangler) -> None:
    """Play until the player stops."""
    if multiprocessing.current_process().name != "MainProcess":
        return  # Windows and macOS import the student's file again to start a search
    if not _options().terminal:
        try:
            import wrangler_window
        except ImportError:
            print("This Python has no tkinter, so the game is in the terminal.")
        else:
            if wrangler_window.play(wrangler):
                return
            print("There is no display, so the game is in the terminal.")
    import wrangler_terminal

    wrangler_terminal.play(wrangler)
