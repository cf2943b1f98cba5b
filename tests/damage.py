"""Seeded accidents that befall a file between writing it and handing it in."""

import re

PASTED = [
    *("```", "```python", ">>> print(answer)", "$ python3 main.py", "Here's my final version:"),
    *("Traceback (most recent call last):", "%matplotlib inline", "// TODO: tidy up", "-----"),
    "print(check([1, 2]",
]


def damaged(text, chance):
    """`text` after one accident, its kind, and the number of the line that it befell."""
    lines = text.split("\n")
    while True:
        kind = chance.choice(list(_ACCIDENTS))
        index = chance.randrange(len(lines))
        changed = _ACCIDENTS[kind](lines[index], chance)
        if changed != lines[index]:
            rest = [] if kind == "cut short" else lines[index + 1 :]
            return "\n".join([*lines[:index], changed, *rest]), kind, index + 1


def _without(pattern):
    def accident(line, chance):
        places = [match.start() for match in re.finditer(pattern, line)]
        at = chance.choice(places) if places else len(line)
        return line[:at] + line[at + 1 :]

    return accident


def _with_a_keystroke(line, chance):
    at = chance.randint(0, len(line))
    return line[:at] + chance.choice("`\\;:)(]'\"w=") + line[at:]


_ACCIDENTS = {
    "lost colon": _without(":$"),
    "lost bracket": _without(r"[][()]"),
    "lost quote": _without('"'),
    "lost character": _without(r"\S"),
    "keystroke": _with_a_keystroke,
    "extra space": lambda line, chance: f" {line}" if line else line,
    "lost space": lambda line, chance: line.removeprefix(" "),
    "lost indentation": lambda line, chance: line.lstrip(),
    "pasted line": lambda line, chance: f"{chance.choice(PASTED)}\n{line}",
    "curly quote": lambda line, chance: line.replace('"', "\u201c", 1),
    "cut short": lambda line, chance: line[: len(line) // 2],
}
