import itertools

import re2

from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.regex import Matcher

PARTS = ["a", "é", "-", ".", ".*", ".+", r"\.", r"\-", "\\\\", "*", "?", "|", "{0}", "(?i)", r"\d"]
TEXTS = ["".join(each) for size in range(3) for each in itertools.product("aAé.-\\1\n", repeat=size)]


def test_the_search_for_a_plain_part_rules_out_nothing_that_re2_matches():
    matched = 0
    for pattern in map("".join, itertools.product(PARTS, repeat=3)):
        try:
            matcher = Matcher(pattern)
        except InvalidValue:
            continue
        whole = re2.compile(pattern.encode()).fullmatch
        for text in [pattern.replace("\\", ""), *TEXTS[matched % 5 :: 5]]:
            expected = bool(whole(text.encode()))
            assert matcher.matches(text) == expected, (pattern, text)
            matched += expected
    assert matched > 1000
