import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import cli, write

import croissant_tasks as ct
from croissant_tasks.base import patterns
from croissant_tasks.scoring.extract import parse_step


def lines(path, rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize(
    ("step", "text", "answer"),
    [
        ("number", "So she has 3 + 39 = 42 apples.", "42"),
        ("number", "It costs $1,234,567.50!", "1234567.5"),
        ("number", "The answer is 18.00", "18"),
        ("number", "a loss of -$5", "-5"),
        ("number", "x = \u22120.25", "-0.25"),
        ("number", "pages 3-5", "5"),
        ("number", "16-3", "3"),
        ("number", "1, 2,3", "3"),
        ("number", "about .5 of it", "0.5"),
        ("number", "Wait...5", "5"),
        ("number", r"\boxed{10{,}000}", "10000"),
        ("number", "1,00,000 rupees", "100000"),
        ("number", "3/4 of them", "3/4"),
        ("number", "100", "100"),
        ("number", "答案是\uff14\uff12。", "42"),
        ("number", "no idea", None),
        ("boxed", r"\boxed{1} or \boxed{\frac{1}{\{2\}}}.", r"\frac{1}{\{2\}}"),
        ("boxed", r"$\boxed 7$", "7"),
        ("boxed", r"\boxed{1}, no: \boxed{\frac{1}{", None),
        ("boxed", "7", None),
        ("choice", "B", "B"),
        ("choice", " (c). ", "C"),
        ("choice", "D. Paris", "D"),
        ("choice", "(A) is wrong, so the answer is (C).", "C"),
        ("choice", "Answer: A\nNo, wait. **Final answer:** **D**", "D"),
        ("choice", "ANSWER: $E", "E"),
        ("choice", r"so \boxed{\text{F}}", "F"),
        ("choice", "The answer is A because it floats", "A"),
        ("choice", "The answer is A cat", None),
        ("choice", "Answer: I don't know", None),
        ("choice", "The answer is Berlin", None),
        ("choice", "I would pick (B) here", "B"),
        ("choice", "Either (A) or (B)", None),
        ("no-thinking", "<think>7? 8?</think>\n\n9", "9"),
        ("no-thinking", "7? 8?</think>9", "9"),
        ("no-thinking", "<think>7? 8? Or", None),
        ("no-thinking", "9", "9"),
        (r"first:A: (\d)", "A: 1 A: 2", "1"),
        (r"last:A: (\d)", "A: 1 A: 2", "2"),
        (r"last:\d+", "1 22", "22"),
        ("first:(x)|(y)", "y", "y"),
        ("first:z", "y", None),
        ("argmax", [-3.5, -0.5, -0.5], 1),
        ("argmax", {"cat": 0.2, "dog": "0.8"}, "dog"),
        ("argmax", [0.1, float("nan")], None),
        ("majority", [None, None, "4", 5, "5.0"], 5),
        ("majority", ["a", "b"], "a"),
        ("number", ["is 4", None, "is 5"], ["4", None, "5"]),
    ],
)
def test_a_step_finds_the_answer(step, text, answer):
    assert parse_step(step)(text) == answer


@given(st.integers(-(10**12), 10**12), st.sampled_from(["{}", "{:,}", "{:,}.00"]), st.text("ab .!"))
def test_a_number_is_found_however_it_is_grouped(number, form, after):
    assert parse_step("number")(f"1 and 2 give {form.format(number)} {after}") == str(number)


def test_patterns_match_as_pythons_own_do():
    texts = ["".join(random.Random(n).choices("aB1 _\n\x1cकि้é.", k=12)) for n in range(200)]
    for pattern in (r"\w+", r"\b\S", r"[^\w\s]", r"\W\B"):
        assert [patterns.Pattern(pattern).findall(t) for t in texts] == [
            re.findall(pattern, t) for t in texts
        ]


def test_a_runaway_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.05)
    with pytest.raises(ct.ScoringError, match="took over"):
        parse_step("first:^(a|aa)+$")("a" * 80 + "b")
    with pytest.raises(ct.ScoringError, match="counted repeats"):
        parse_step("first:(a{9999}){9999}")


def test_steps_run_in_order_on_nested_fields_and_nothing_found_is_null(tmp_path):
    texts = ["<think>3</think>It is 1,000.", "<think>maybe 2", "I give up", "So 5"]
    rows = [
        {"out": {"text": text}, "gold": f"9 + 9 #### {n}"}
        for text, n in zip(texts, ["1000", 2, 3, 4], strict=True)
    ]
    result = cli(
        *("score", "--predictions", lines(tmp_path / "out.jsonl", rows), "--format", "json"),
        *("--metric", "accuracy", "--truth", "gold", "--prediction", "out.text"),
        *("--extract", "no-thinking", "--extract", "number", "--extract-truth", "last:#### (.*)"),
    )
    found = json.loads(result.stdout)
    assert (found["value"], found["null"], found["rows"]) == (0.25, 2, 4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"extract": ("numbr",)}, 'Did you mean "number"'),
        ({"extract": ("first:(",)}, "not a usable pattern"),
        ({"extract": ("argmax",)}, "line 1: .* numbers is needed"),
        ({"extract_truth": ("boxed",)}, 'line 1: "gold" has nothing that "extractTruth" finds'),
        ({"extract": ("number",), "prediction_field": "inner"}, "Name the field inside it"),
    ],
)
def test_extraction_that_cannot_work_is_refused(tmp_path, settings, message):
    path = lines(tmp_path / "out.jsonl", [{"gold": "1", "prediction": "1", "inner": {"a": "1"}}])
    with pytest.raises(ct.CroissantTasksError, match=message):
        ct.score(ct.Evaluator("accuracy", "gold", **settings), path)


def test_each_row_may_be_one_sample_of_a_record(tmp_path):
    truth = write(tmp_path / "gold.csv", "id,gold\na,4\nb,7\nc,1\n")
    out = write(tmp_path / "out.csv", "id,prediction\na,is 4\nb,is 1\na,is 5\nb,is 1\na,4.0\nb,7\n")
    settings = {"id_field": "id", "on_duplicate": "samples", "extract": ("number",)}
    vote = {"metric": "accuracy", "name": "maj@3", "extract": ["number", "majority"]}
    found = ct.score(
        ct.Evaluator("pass@1", "gold", other_metrics=("pass@3", vote), **settings), out, truth
    )
    assert {s.metric: s.value for s in found.scores} == pytest.approx(
        {"pass@1": (2 / 3 + 1 / 3) / 3, "pass@3": 2 / 3, "maj@3": 1 / 3}
    )
    assert found.missing == 1


def test_samples_of_one_id_must_share_their_truth(tmp_path):
    evaluator = ct.Evaluator("pass@1", "gold", id_field="id", on_duplicate="samples")
    rows = "id,gold,prediction\n0,4,4\n0,4.0,5\n"
    assert ct.score(evaluator, write(tmp_path / "one.csv", rows)).value == 1 / 2
    with pytest.raises(
        ct.ScoringError, match='line 4: the id "0" has another "gold" than on line 2'
    ):
        ct.score(evaluator, write(tmp_path / "two.csv", rows + "0,7,7\n"))


@pytest.mark.parametrize("metric", ["exact_match", "pass@1"])
@pytest.mark.parametrize(
    ("steps", "gold", "reply"),
    [
        (("number",), "1,000", "It is 1,000."),
        (("boxed", "number"), "073", r"\boxed{073}"),
        (("number",), "3 + 4 #### 7", "7"),
        (("choice",), "(B)", "The answer is (B)."),
    ],
)
def test_a_truth_that_needs_the_same_step_is_pointed_out(tmp_path, metric, steps, gold, reply):
    replies = (reply, "The answer is (C), 12.")
    rows = [{"gold": gold, "prediction": [r] if "@" in metric else r} for r in replies]
    path = lines(tmp_path / "out.jsonl", rows)
    found = ct.score(ct.Evaluator(metric, "gold", extract=steps), path)
    assert found.value == 0 and f'1 truth, such as "{gold}"' in found.notes[-1]
    mended = ct.score(ct.Evaluator(metric, "gold", extract=steps, extract_truth=steps[-1:]), path)
    assert mended.value == 1 / 2 and "extractTruth" not in "".join(mended.notes)


@pytest.mark.parametrize(
    ("step", "usual", "odd"),
    [("choice", "A", 1), ("number", 3.0, "2,5"), ("number", "3", "7.00E+00")],
)
def test_a_truth_that_the_step_can_never_give_is_pointed_out(tmp_path, step, usual, odd):
    rows = [{"gold": gold, "prediction": "The answer is B, or 2.5"} for gold in (usual, odd)]
    path = lines(tmp_path / "out.jsonl", rows)
    (note,) = ct.score(ct.Evaluator("exact_match", "gold", extract=(step,)), path).notes
    assert f'line 2: 1 truth, such as "{odd}", is in a form that "{step}" never gives' in note


def test_each_metric_gets_the_parameters_that_it_takes(tmp_path):
    out = write(tmp_path / "out.csv", "gold,prediction\na,a\na,b\nb,b\nc,b\n")
    words = (
        "score",
        "--predictions",
        out,
        "--truth",
        "gold",
        "--metric",
        "accuracy",
        "--metric",
        "f1",
    )
    found = json.loads(cli(*words, "--param", "average=macro", "--format", "json").stdout)
    assert (found["metric"], found["value"]) == ("accuracy", 0.5)
    assert [(s["metric"], s["value"], s["unit"]) for s in found["scores"]] == [
        ("accuracy", 0.5, "fraction"),
        ("f1", pytest.approx((2 / 3 + 1 / 2) / 3), "fraction"),
    ]
    assert 'has a parameter "k"' in cli(*words, "--param", "k=3").stderr
    assert "listed twice" in cli(*words, "--metric", "acc").stderr


def test_rows_are_joined_by_order_only_when_declared_and_as_many(tmp_path):
    truth = write(tmp_path / "gold.csv", "gold\na\nb\nc\n")
    out = write(tmp_path / "out.csv", "prediction\na\nc\nc\n")
    evaluator = ct.Evaluator("accuracy", "gold")
    with pytest.raises(ct.CroissantTasksError, match="--join order"):
        ct.score(evaluator, out, truth)
    assert ct.score(evaluator, out, truth, join="order").value == pytest.approx(2 / 3)
    with pytest.raises(ct.ScoringError, match=r"2 predictions, and .* has 3 records"):
        ct.score(evaluator, write(out, "prediction\na\nc\n"), truth, join="order")


def test_ids_in_another_order_stop_a_join_by_order(tmp_path):
    truth = write(tmp_path / "gold.csv", "id,gold\n1,a\n2,b\n")
    out = write(tmp_path / "out.csv", "id,prediction\n2,b\n1,a\n")
    with pytest.raises(ct.ScoringError, match=r"line 2: .* another order"):
        ct.score(ct.Evaluator("accuracy", "gold", id_field="id", join="order"), out, truth)


def test_an_interval_resamples_whole_clusters(tmp_path):
    """Fifty copies of each of ten records hold no more evidence than the ten."""
    rows = [{"gold": 1, "prediction": n % 2, "text": n % 10} for n in range(500)]
    out, evaluator = lines(tmp_path / "out.jsonl", rows), ct.Evaluator("accuracy", "gold")
    assert ct.score(evaluator, out, bootstrap=500).interval == pytest.approx(
        (0.456, 0.544), abs=0.01
    )
    found = ct.score(evaluator, out, bootstrap=500, cluster_field="text")
    assert found.interval == pytest.approx((0.2, 0.8), abs=0.05)
