"""Whether a score without a unit is in percent or is a fraction."""

import subprocess
import sys
from decimal import Decimal

import pytest

from croissant_tasks.results import scale


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([("accuracy", 0.85), ("f1", 1.0)], [False, False]),
        ([("accuracy", 28), ("f1", 3.5), ("recall", 0.9)], [True, True, True]),
        ([("accuracy", 78), ("f1", 0.85)], [True, False]),
        ([("accuracy", 78), ("f1", 0.05)], [True, True]),
        ([("rmse", 12), ("accuracy", 0.5)], [True, False]),
        ([("unheard of", 12), ("accuracy", 0.5)], [True, False]),
    ],
)
def test_one_proportion_above_1_sets_the_scale_of_its_card_unless_scales_are_mixed(
    scores, expected
):
    assert scale.above_one(scores) == expected


@pytest.mark.parametrize(
    ("metric", "value", "above_one", "task_unit", "expected"),
    [
        ("accuracy", 78, True, None, "percent"),
        ("accuracy", 78, True, "fraction", "percent"),
        ("accuracy", 0.9, True, None, "percent"),
        ("accuracy", 0.9, False, None, None),
        ("accuracy", 0.9, False, "percent", "percent"),
        ("accuracy", 101, True, None, None),
        ("rmse", 12, True, "kg", "kg"),
    ],
)
def test_percent_is_assumed_only_when_nothing_else_is_possible(
    metric, value, above_one, task_unit, expected
):
    assert scale.ranked_unit(metric, value, above_one, task_unit) == expected


def test_a_claim_is_percent_beside_a_large_score_or_if_it_agrees_that_way():
    half = Decimal("0.5")
    assert scale.claim_is_percent(half, [half, Decimal(-40)], agrees_as_percent=False)
    assert scale.claim_is_percent(half, [half], agrees_as_percent=True)
    assert not scale.claim_is_percent(half, [half, Decimal(1)], agrees_as_percent=False)
    assert not scale.claim_is_percent(Decimal(0), [], agrees_as_percent=True)


def test_scores_more_than_ten_times_apart_are_on_different_scales():
    assert (scale.is_scale_gap(80, 0.8), scale.is_scale_gap(5, 0.5)) == (True, False)


def test_an_imported_score_gets_a_unit_only_from_a_range_that_it_fits():
    ranges = [(0, 1), (0.0, 100.0), (-1, 1), (0, 10), (None, 1), (0, None)]
    assert [scale.unit_of_range(*r) for r in ranges] == ["fraction", "percent"] + [None] * 4
    assert [scale.unit_of_fraction(v) for v in (1, 1.5, -0.5)] == ["fraction", None, None]
    assert scale.unit_of_fraction(-0.5, lowest=-1) == "fraction"


def test_the_module_imports_nothing_slow():
    code = "import sys, croissant_tasks.results.scale; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dataclasses", "statistics", "croissant_tasks.cards.model.view"} & set(loaded)
