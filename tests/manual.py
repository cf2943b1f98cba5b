"""The pages of the manual, and the blocks in them."""

import re

from support import ROOT

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
REFERENCE = sorted((DOCS / "reference").glob("*.md"))
GUIDES = sorted((DOCS / "guides").glob("*.md"))
BLOCK = re.compile(
    r"(?:^(Add to )?`([^`\n]+)`:\n\n)?^(`{3,})(\w*)\n(.*?)^\3$", re.MULTILINE | re.DOTALL
)


def blocks(page):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [(bool(added), path, language, body) for added, path, _, language, body in found]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))
