"""Finds links in the manual that lead nowhere. As a program, checks those of the source tree."""

import re
import sys

from harness import SOURCE


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(root):
    dead = []
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        for link in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(f"{page.relative_to(root)}: {link}")
    return dead


if __name__ == "__main__":
    sys.exit("\n".join(dead_links(SOURCE)) or 0)
