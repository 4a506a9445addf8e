import pytest

from kubegraft.kube import durations


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("90s", 90), ("1h30m", 5400), ("1.5h", 5400), ("-500ms", -0.5), ("1m500ms", 60.5)],
)
def test_a_duration(text, seconds):
    assert durations.parse(text) == seconds


@pytest.mark.parametrize("other", ["", "5", 5, "h", "1d", "1h ", "1Mi", "1" * 100 + "s"])
def test_anything_else(other):
    assert durations.parse(other) is None
