"""The window under Xvfb, driven by real key presses and clicks."""

import os
import subprocess
import sys

DRIVER = """
import subprocess, time, tkinter
import poc_wrangler_provided as provided, word_wrangler as own, wrangler_window

def open_window(**replaced):
    global root, game, window
    names = ("remove_duplicates", "intersect", "merge_sort", "gen_all_strings")
    functions = [replaced.get(name, getattr(own, name)) for name in names]
    game = provided.WordWrangler(own.load_words("few_words.txt"), *functions)
    root = tkinter.Tk()
    window = wrangler_window.Window(root, game)
    until(lambda: root.focus_get() is window.word_box)

def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, window.status["text"]
        root.update()
        time.sleep(0.01)

def enter(text, then):
    subprocess.run(["xdotool", "type", text], check=True)
    subprocess.run(["xdotool", "key", "Return"], check=True)
    until(lambda: then in str(window.status["text"]))

def click(widget, x, y):
    place = [str(widget.winfo_rootx() + x), str(widget.winfo_rooty() + y)]
    subprocess.run(["xdotool", "mousemove", *place, "click", "1"], check=True)
"""


def drive(folder, display, steps):
    (folder / "drive.py").write_text(DRIVER + steps)
    done = subprocess.run(
        [sys.executable, "drive.py"],
        cwd=folder,
        env={**os.environ, "DISPLAY": display},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_guess_and_a_click_each_reveal_a_word(game_folder, display):
    steps = """
open_window()
enter("tea", then="hidden in tea")
until(lambda: root.focus_get() is window.guess_box)
enter("eat", then="Yes, eat")
root.update()
x, y, _, _ = window.board.bbox(window.board.tag_ranges("hidden")[0])
click(window.board, x + 3, y + 3)
until(lambda: "That one is" in str(window.status["text"]))
print(*window.board.get("1.0", "end").split())
"""
    assert drive(game_folder, display, steps) == "2 letters at 3 letters *** eat tea\n"


def test_the_window_still_answers_while_a_function_loops(game_folder, display):
    steps = """
import multiprocessing
open_window(merge_sort=lambda items: sum(range(10**13)))
enter("tea", then="Running your merge_sort")
enter("zz", then="not in the dictionary")
print(window.status["text"], multiprocessing.active_children())
"""
    assert drive(game_folder, display, steps) == "'teazz' is not in the dictionary. []\n"
