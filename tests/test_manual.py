"""The manual's links. Its code blocks run with the smoke graph."""

import re

import pytest
from manual import PAGES, ROOT


def prose(path):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", path.read_text())


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_every_link_leads_to_a_file_and_to_a_heading_in_it(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(ROOT / page)):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_every_page_that_the_project_names_exists():
    sources = [*ROOT.glob("lib/**/*.py"), *ROOT.glob("notebooks/**/*.ipynb"), ROOT / "params.yaml", ROOT / "dvc.yaml"]
    named = {page for source in sources for page in re.findall(r"docs/[\w/-]+\.md", source.read_text())}
    assert named and named <= set(PAGES)
