"""Word Wrangler in a window."""

from __future__ import annotations

import tkinter as tk
from collections.abc import Callable
from tkinter import font, ttk
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from poc_wrangler_provided import WordWrangler
    from wrangler_search import Search

_POLL_MILLISECONDS = 30
_INK, _ALARM = "#1d2733", "#b3261e"


class Window:
    def __init__(self, root: tk.Tk, wrangler: WordWrangler) -> None:
        self._root = root
        self._wrangler = wrangler
        self._search: Search | None = None
        root.title("Word Wrangler")
        font.nametofont("TkFixedFont").configure(size=14)
        root.minsize(520, 380)
        frame = ttk.Frame(root, padding=14)
        frame.pack(fill="both", expand=True)
        frame.columnconfigure(1, weight=1)
        frame.rowconfigure(3, weight=1)
        self.word_box = self._box(frame, 0, "New word", "Start", self._start)
        self.guess_box = self._box(frame, 1, "Guess", "Try it", self._guess)
        self.status = ttk.Label(frame)
        frame.bind("<Configure>", lambda event: self.status.configure(wraplength=event.width - 30))
        self.status.grid(row=2, column=0, columnspan=3, sticky="ew", pady=10)
        self.board = self._make_board(frame)
        footer = ttk.Label(frame, text="Stuck? Click a hidden word to reveal it.")
        footer.grid(row=4, column=0, columnspan=3, sticky="w", pady=(8, 0))
        self._say(wrangler.message)
        self.word_box.focus_force()

    @staticmethod
    def _box(
        frame: ttk.Frame, row: int, label: str, button: str, action: Callable[[], None]
    ) -> ttk.Entry:
        ttk.Label(frame, text=label).grid(row=row, column=0, sticky="w")
        box = ttk.Entry(frame, font="TkFixedFont")
        box.grid(row=row, column=1, sticky="ew", padx=10, pady=3)
        for key in ("<Return>", "<KP_Enter>"):
            box.bind(key, lambda event: action())
        ttk.Button(frame, text=button, command=action).grid(row=row, column=2)
        return box

    def _make_board(self, frame: ttk.Frame) -> tk.Text:
        holder = ttk.Frame(frame)
        holder.grid(row=3, column=0, columnspan=3, sticky="nsew")
        board = tk.Text(holder, width=56, height=12, wrap="word", font="TkFixedFont")
        board.configure(background="white", cursor="hand2", padx=10, pady=6, state="disabled")
        board.configure(spacing1=4, spacing2=8, spacing3=4, takefocus=False)
        scrollbar = ttk.Scrollbar(holder, command=board.yview)
        board.configure(yscrollcommand=scrollbar.set)
        scrollbar.pack(side="right", fill="y")
        board.pack(fill="both", expand=True)
        board.tag_configure("heading", font="TkDefaultFont", foreground="#5b6675")
        board.tag_configure("hidden", background="#dde3ec", foreground="#5b6675")
        board.tag_configure("found", background="#d3f0da", foreground="#14532d")
        for tile in ("hidden", "found"):
            board.tag_configure(tile, relief="raised", borderwidth=1)
        board.bind("<Button-1>", self._peek)
        return board

    def _say(self, text: str, alarming: bool = False) -> None:
        self.status.configure(text=text, foreground=_ALARM if alarming else _INK)

    def _start(self) -> None:
        self.stop_searching()
        self._search = self._wrangler.begin_search(self.word_box.get())
        if self._search:
            self._follow(self._search)
        else:
            self._say(self._wrangler.message, alarming=True)

    def _follow(self, search: Search) -> None:
        if search is not self._search:
            return
        if not search.is_over():
            self._say(f"Running your {search.running} ...")
            self._root.after(_POLL_MILLISECONDS, self._follow, search)
            return
        self._search = None
        if self._wrangler.finish_search(search):
            self._draw()
            self.guess_box.focus_set()
            self.word_box.selection_range(0, "end")
        else:
            self._say(self._wrangler.message, alarming=True)

    def stop_searching(self) -> None:
        if self._search:
            self._search.cancel()
            self._search = None

    def _guess(self) -> None:
        if self.guess_box.get().strip():
            self._wrangler.enter_guess(self.guess_box.get())
            self.guess_box.delete(0, "end")
            self._draw()

    def _peek(self, event: tk.Event[tk.Text]) -> str:
        tags = self.board.tag_names(f"@{event.x},{event.y}")
        if "hidden" in tags:
            self._wrangler.peek(next(int(tag) for tag in tags if tag.isdigit()))
            self._draw()
        return "break"  # keeps the cursor in the guess box

    def _draw(self) -> None:
        board, strings = self.board, self._wrangler.get_strings()
        scrolled_to = board.yview()[0]
        board.configure(state="normal")
        board.delete("1.0", "end")
        for length in sorted({len(string) for string in strings}):
            board.insert("end", f"{length} letters\n", "heading")
            for index, string in enumerate(strings):
                if len(string) == length:
                    board.insert(
                        "end", string, ("hidden" if "*" in string else "found", str(index))
                    )
                    board.insert("end", " ")
            board.insert("end", "\n")
        board.configure(state="disabled")
        board.yview_moveto(scrolled_to)
        self._say(self._wrangler.message)


def play(wrangler: WordWrangler) -> bool:
    """Play until the window is closed. False if no window can be opened."""
    try:
        root = tk.Tk()
    except tk.TclError:
        return False
    window = Window(root, wrangler)
    try:
        root.mainloop()
    finally:
        window.stop_searching()
    return True
