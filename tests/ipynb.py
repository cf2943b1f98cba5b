"""Notebooks for tests."""

import json
import textwrap


def notebook(*cells, outputs=(), as_lines=True, **fields):
    """A cell that starts with "MD " is Markdown. `fields` replace the notebook's own."""
    listed = []
    for text in cells:
        source = textwrap.dedent(text).removeprefix("\n") if text[:1] == "\n" else text
        kind = "markdown" if source.startswith("MD ") else "code"
        cell = {"cell_type": kind, "metadata": {}, "execution_count": 1, "outputs": [*outputs]}
        listed.append({**cell, "source": source.splitlines(True) if as_lines else source})
    whole = {"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 4, **fields}
    return json.dumps(whole, indent=1, ensure_ascii=False).encode()
