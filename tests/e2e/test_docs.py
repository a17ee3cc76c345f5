"""The links between the pages of the manual, and the pages that the sources name."""

import re

import pytest
from support.programs import ROOT

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    """The page without its fenced code blocks, in which `#` starts a comment and not a heading."""
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_the_pages_that_messages_and_comments_name_exist():
    sources = [*ROOT.glob("src/**/*.?pp"), *ROOT.glob("bench/*.py"), *ROOT.glob("tools/*.py"), ROOT / "dev"]
    named = {link for source in sources for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", source.read_text())}
    assert len(named) > 3
    assert [link for link in named if not resolves(link, ROOT / "README.md")] == []
