import base64
import json
import os
import re
import sys
from xml.etree import ElementTree

import pytest

if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
    pytest.skip("the benchmark needs Linux and two cores", allow_module_level=True)

from bench import authorization, chart, page, reviews, tables
from bench.figures import Comparison, Growth, Load, Plan, Reading, alternate
from bench.load import WrongAnswer
from tests.harness.objects import pod
from tests.harness.reviews import review

FIGURES = [
    Comparison("`diff`", "<peer>", ours=[1, 1, 2], theirs=[3, 4, 4], goal=4),
    Comparison("start", "kubectl", ours=[2], theirs=[1], goal=0.5),
    Load("diff", "OPA", 0.001, 0.002, 0.0005, 1, 0.1),
    Growth("lint", 100, "policies", 1, 2),
    Reading("memory", "90 MiB"),
]


def answer(uid="7", allowed=True, name="patched"):
    patch = json.dumps([{"op": "add", "path": "/metadata/name", "value": name}] if name else [])
    response = {"uid": uid, "allowed": allowed, "patch": base64.b64encode(patch.encode()).decode()}
    return json.dumps({"response": response}).encode()


@pytest.mark.parametrize("measure", [reviews.by_label, authorization.abac])
@pytest.mark.slow
def test_opa_is_given_the_same_work_as_kubegraft(measure, tmp_path):
    loads = [figure for figure in measure(Plan(rounds=1, seconds=0.1), tmp_path) if type(figure) is Load]
    assert {each.server for each in loads} == {"kubegraft", "OPA"}


@pytest.mark.parametrize("wrong", [{"uid": "8"}, {"allowed": False}, {"name": "other"}, {"name": None}])
def test_a_wrong_answer_stops_the_run(wrong):
    check = reviews.SamePod([review(pod())])
    check(0, "7", answer())
    with pytest.raises(WrongAnswer):
        check(0, "7", answer(**wrong))


def test_no_contender_always_goes_first():
    turns = iter(range(6))
    assert alternate([turns.__next__] * 2, rounds=3) == [[0, 3, 4], [1, 2, 5]]


def test_a_goal_is_judged_by_the_median_round():
    *_, faster, slower = tables.render(FIGURES)["comparison"].replace(tables.TIMES, "x").splitlines()
    assert re.search(r"3\.0x +\| 2\.0 to 4\.0 \| 4x, missed", faster)
    assert "0.5x, met" in slower


def test_every_table_has_a_place_on_the_page_and_replaces_the_old_one():
    parts = tables.render(FIGURES) | {"setting": "a small machine"}
    text = page.filled(page.PAGE.read_text(), parts)
    assert all(part in text for part in parts.values())
    assert page.filled(text, parts) == text


def test_the_chart_has_a_bar_on_each_side_of_the_peer():
    svg = ElementTree.fromstring(chart.draw(FIGURES[:2]))
    faster, slower = (bar.attrib for bar in svg.findall("{*}rect[@x]"))
    assert int(slower["x"]) + int(slower["width"]) == int(faster["x"])
    assert int(faster["width"]) > int(slower["width"]) > 0
