"""Which pairs are reported, and which lines are shown as matching."""

import browser
import pytest
from classroom.school import MANIFEST, RIGHT, batch, make_course, rows_of, scores
from support import write

pytest.importorskip("copydetect")

DIGITS = """
def digits(number, base):
    found = []
    while number > 0 and base not in (0, 1):
        found.insert(0, number % base if base < 11 else chr(55 + number % base))
        number = (number - number % base) // base
    return [str(each).upper() for each in found if each is not None] or [str(0 * base)]
"""
DISGUISED = DIGITS.replace("number", "k").replace("    while", '    """Mine."""\n\n    while')
TABLE = """
def table(rows):
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
    for row in sorted(rows, key=lambda cells: (-len(cells), cells[0]), reverse=True):
        print(*(str(cell).rjust(width) for cell, width in zip(row, widths)), sep=None)
"""
PRIMES = """
def primes(limit):
    sieve = {n: True for n in range(2, limit + 1)}
    for n in range(2, int(limit ** 0.5) + 1):
        sieve.update(dict.fromkeys(range(n * n, limit + 1, n), False))
    return tuple(filter(sieve.get, sieve)), sum(sieve.values()), min(sieve, default=-1)
"""


def test_copies_are_found_and_the_template_and_partners_are_not(tmp_path):
    header = '[header]\npoints = 0\nfields = ["Partner"]\npartner_name = "Partner"\n'
    make_course(tmp_path, manifest=MANIFEST + header)
    files = {
        "course/student_template/sums/sums.py": TABLE,
        "before/old.py": RIGHT + DIGITS,
        "export/ann.py": f"# <b>mine</b>\n{DISGUISED}{RIGHT}{TABLE}",
        "export/bo.py": f"# Partner: cy\n{RIGHT}{PRIMES}{TABLE}",
        "export/cy.py": f"# Partner: bo\n{RIGHT}{PRIMES}",
        "export/di.py": f"# Partner: bo\n{PRIMES}{RIGHT}",  # bo does not name di
        "export/ed.py": RIGHT + TABLE,
    }
    batch(write(tmp_path, files), export="before", out="spring")
    batch(tmp_path, "--earlier", "spring")
    header, *pairs = rows_of(tmp_path / "out/similarity.csv")
    assert header == ["id_a", "id_b", "share"]
    strong = {(a, b) for a, b, share in pairs if float(share) > 0.5}
    assert strong == {("ann", "spring/old"), ("bo", "di"), ("cy", "di")}
    assert set(scores(tmp_path / "out").values()) == {"10"}

    rank = 1 + [pair[:2] for pair in pairs].index(["ann", "spring/old"])
    page = browser.load(tmp_path / "out/report.html", fragment=f"student/pair.{rank}")
    assert page.console == []
    assert "# <b>mine</b>" in page.text
    anns = page.dom.partition('<div class="pair">')[2].partition("</section>")[0]
    flagged = {int(row.partition("<")[0]) for row in anns.split('class="flagged"><th>')[1:]}
    assert {n for n in flagged if n < 11 or n > 18} == {3, 4, 7, 8, 9, 10}
