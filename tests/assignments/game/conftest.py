import os
import shutil
import subprocess

import pytest
from support import ROOT


@pytest.fixture
def game_folder(tmp_path):
    """The provided files beside the reference, with the small list as the dictionary."""
    folder = shutil.copytree(ROOT / "student_template/word_wrangler", tmp_path / "game")
    shutil.copy(ROOT / "reference/word_wrangler/word_wrangler.py", folder)
    shutil.copy(folder / "few_words.txt", folder / "dictionary.txt")
    return folder


@pytest.fixture
def display():
    pytest.importorskip("tkinter")
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    number, sink = os.pipe()
    command = ["Xvfb", "-displayfd", str(sink), "-screen", "0", "900x700x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[sink], stderr=subprocess.DEVNULL) as server:
        os.close(sink)
        with open(number) as announced:
            yield f":{announced.readline().strip()}"
        server.terminate()
