import doctest

from tests.harness.docs import ROOT


def test_the_examples_give_what_the_page_says():
    page = ROOT / "docs" / "library.md"
    results = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert results.attempted
    assert not results.failed
