from fractions import Fraction

import pytest

from kubegraft.kube import quantities


@pytest.mark.parametrize(
    ("value", "amount"),
    [
        ("500m", Fraction(1, 2)),
        (0.1, Fraction(1, 10)),
        ("+.5", Fraction(1, 2)),
        ("1.", 1),
        ("-3k", -3000),
        ("1.5Gi", 3 * 2**29),
        ("1E", 10**18),
        ("1E3", 1000),
        ("12e-1", Fraction(6, 5)),
        ("100n", Fraction(1, 10**7)),
        (2**70 + 1, 2**70 + 1),
    ],
)
def test_an_amount_is_exact(value, amount):
    assert quantities.parse(value) == amount


@pytest.mark.parametrize(
    "value", ["", "1K", "1mi", "1GB", "1 Gi", "NaN", "1e999999999", "9" * 9999, "٣", True, None, []]
)
def test_anything_else_has_no_amount(value):
    assert quantities.parse(value) is None


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.5, "500m"), ("1.5Gi", "1536Mi"), ("1000k", "1M"), ("1e4", "10e3"), (0, "0"), ("1GB", None)],
)
def test_the_canonical_form_has_the_largest_suffix_that_leaves_a_whole_number(value, text):
    assert quantities.canonical(value) == text
