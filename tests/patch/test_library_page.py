import doctest
from pathlib import Path


def test_the_examples_give_what_the_page_says():
    page = Path(__file__).parents[2] / "docs" / "library.md"
    results = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert results.attempted
    assert not results.failed
