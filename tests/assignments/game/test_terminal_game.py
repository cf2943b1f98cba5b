import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT


def play(folder, moves, *options, script="word_wrangler.py"):
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    done = subprocess.run(
        [sys.executable, script, *options],
        cwd=folder,
        env=environment,
        input="".join(f"{move}\n" for move in moves),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def with_fault(folder, definition, setting=""):
    (folder / "faulty.py").write_text(
        f"import os, sys, word_wrangler, wrangler_search\n{setting}\n{definition}\n"
        f"name = {definition.split()[1].partition('(')[0]!r}\n"
        "setattr(word_wrangler, name, globals()[name])\n"
        "if __name__ == '__main__':\n    word_wrangler.run()\n"
    )
    return play(folder, ["noon", "tea"], "--terminal", script="faulty.py")


def test_a_whole_game_is_played_in_the_terminal_when_there_is_no_display(game_folder):
    shown = play(game_folder, ["zzz", " TEA ", "eat", "eat", "tee", "1", "ate", "/new planets"])
    assert "the game is in the terminal" in shown
    assert "'zzz' is not in the dictionary" in shown
    assert shown.split("word> ")[2].split()[:8] == ["1", "**", "2", "***", "3", "***", "4", "tea"]
    for news in ("Yes, eat! 2 to go", "You already have eat", "'tee' is not one", "one is at."):
        assert news in shown
    assert "Yes, ate! That is all of them!" in shown
    assert "hidden in planets" in shown


@pytest.mark.parametrize(
    "content", [b"no\non\nnoon\nNora\nnoon's\n", b"\xef\xbb\xbfNO\r\nON\r\nNOON"]
)
def test_another_dictionary_can_be_named(game_folder, content):
    (game_folder / "mine.txt").write_bytes(content)
    assert "in noon. 2 to go" in play(game_folder, ["noon"], "--words", "mine.txt")


def test_a_missing_dictionary_is_named(game_folder):
    assert "absent.txt: there is no such file" in play(game_folder, [], "--words", "absent.txt")


def test_the_untouched_template_says_what_to_write(game_folder):
    shutil.copy(ROOT / "student_template/word_wrangler/word_wrangler.py", game_folder)
    assert "load_words must return a list" in play(game_folder, ["tea"])


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("def gen_all_strings(word): pass", "gen_all_strings returned None. Is it finished?"),
        ("def gen_all_strings(word): return [word]", "should make 16 strings, and it made 1"),
        ("def merge_sort(items): return items[::-1]", "merge_sort returned a list that is not in"),
        ("def merge_sort(items): return items[99]", "on line 3 of faulty.py: IndexError"),
        ("def merge_sort(items): return merge_sort(items)", "RecursionError"),
        ("def remove_duplicates(items): return items[1:]", "remove_duplicates lost or added"),
        ("def intersect(a, b): return b", "intersect lost or added"),
        ("def intersect(a, b): return set(a)", "intersect must return a list of strings"),
        ("def intersect(a, b): os._exit(0)", "intersect ended the program"),
    ],
)
def test_a_wrong_function_is_named(game_folder, definition, message):
    assert message in with_fault(game_folder, definition)


def test_an_endless_function_is_stopped(game_folder):
    endless = "def gen_all_strings(word): sum(range(10**13))"
    shown = with_fault(game_folder, endless, "wrangler_search.SECONDS_ALLOWED = 0.5")
    assert "gen_all_strings was still running after 0.5 seconds" in shown


def test_the_search_works_without_fork_even_with_run_left_on(game_folder):
    source = game_folder / "word_wrangler.py"
    source.write_text(
        source.read_text().partition('if __name__ == "__main__"')[0]
        + "import sys, types, wrangler_search\n"
        "wrangler_search.sys = types.SimpleNamespace(platform='win32', stdout=sys.stdout)\n"
        "run()\n"
    )
    assert play(game_folder, ["tea"], "--terminal").count("in tea. 3 to go") == 1
