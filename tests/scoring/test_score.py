import json
import sys
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import CONTEXT, cli, code, evaluation, write

import croissant_tasks as ct
from croissant_tasks.base.units import in_unit
from croissant_tasks.cards.model.contract import ReferenceScore
from croissant_tasks.scoring import tolerance

TRUTH = "id,label,part\n007,1,a\n7,0,a\nNA,1,a\nx,0,b\n"
RECORDS = [{"id": i, "prediction": p} for i, p in (("x", 1), ("NA", 1), ("7", 0), ("007", 1))]
CSV = "id,prediction\nx,1\nNA,1\n7,0\n007,1\n"


@pytest.fixture
def scored(tmp_path):
    def score(content, name="p.csv", truth=TRUTH, metric="accuracy", **settings):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        evaluator = ct.Evaluator(metric, "label", id_field="id")
        return ct.score(evaluator, tmp_path / name, write(tmp_path / "t.csv", truth), **settings)

    return score


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.csv", CSV),
        ("p.csv", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("p.csv", CSV.replace("\n", "\r")),
        ("p.csv", CSV.replace(",", ";")),
        ("p.csv", CSV.replace(",", ", ")),
        ("p.csv", CSV.replace("\n", ",\n")),
        ("p.csv", "Run 3, final\n\n" + CSV.replace("\n7", "\n\n,\n7") + "\n\n"),
        ("p.csv", CSV.replace("id,prediction", '"ID","Prediction "')),
        ("p.csv", CSV.replace(",1", ",1.0").replace(",0", ",0.00")),
        ("p.csv", CSV.replace(",1", ",TRUE").replace(",0", ",false")),
        ("p.csv", CSV.replace("prediction", "label")),
        ("p.tsv", CSV.replace(",", "\t")),
        ("p.json", json.dumps(RECORDS, indent=1)),
        ("p.json", json.dumps({"model": "m", "predictions": RECORDS})),
        ("p.json", json.dumps({key: [r[key] for r in RECORDS] for key in ("id", "prediction")})),
        (
            "p.jsonl",
            "\n\n".join(map(json.dumps, RECORDS)).replace('"7"', "7.0").replace("1}", '"1"}'),
        ),
        ("p.parquet", pd.DataFrame(RECORDS).to_parquet()),
    ],
    ids=lambda value: value if str(value).startswith("p.") else "",
)
def test_every_way_of_saving_gives_the_same_score(scored, name, content):
    score = scored(content, name)
    assert (score.value, score.counts) == (
        0.75,
        {"rows": 4, "missing": 0, "null": 0, "duplicate": 0, "extra": 0},
    )


@pytest.mark.parametrize(
    ("content", "settings", "value", "counts"),
    [
        (CSV.replace("NA,1\n", ""), {}, 2 / 4, {"rows": 4, "missing": 1}),
        (CSV.replace("NA,1\n", ""), {"on_missing": "skip"}, 2 / 3, {"rows": 3, "missing": 1}),
        (CSV.replace("NA,1", "NA,"), {}, 2 / 4, {"rows": 4, "null": 1}),
        (CSV.replace("NA,1", "NA,NaN"), {"on_null": "skip"}, 2 / 3, {"rows": 3, "null": 1}),
        (CSV + "new,1\n", {}, 3 / 4, {"rows": 4, "extra": 1}),
        (CSV + "x,0\n", {"on_duplicate": "first"}, 3 / 4, {"rows": 4, "duplicate": 1}),
        (CSV + "x,0\n", {"on_duplicate": "last"}, 1, {"rows": 4, "duplicate": 1}),
        (CSV + "7,0\n", {"on_duplicate": "wrong"}, 2 / 4, {"rows": 4, "duplicate": 1}),
        (CSV, {"filter": {"part": "a"}}, 1, {"rows": 3}),
        (CSV, {"group_field": "part", "aggregation": "macro"}, 1 / 2, {"rows": 4}),
        (CSV, {"group_field": "part", "aggregation": "weighted"}, 3 / 4, {"rows": 4}),
    ],
)
def test_rows_that_do_not_fit_are_counted_and_handled_as_declared(
    scored, content, settings, value, counts
):
    score = scored(content, **settings)
    assert (score.value, {name: n for name, n in score.counts.items() if n}) == (value, counts)


@pytest.mark.parametrize(
    ("content", "name", "settings", "words"),
    [
        (CSV + "x,0\n", "p.csv", {}, 'line 6: the id "x" is already on line 2'),
        (CSV + "new,1\n", "p.csv", {"on_extra": "error"}, "line 6"),
        (CSV.replace("x,1\n", ""), "p.csv", {"on_missing": "error"}, 'such as id "x"'),
        (CSV.replace("x,1", "X,1"), "p.csv", {}, "letter case"),
        (CSV.replace("x,1", "x,1,0"), "p.csv", {}, "line 2 has 3 cells"),
        (CSV.replace("x,1", 'x,"1'), "p.csv", {}, "line 2 has a stray or unclosed quote"),
        (CSV.replace("x,1", ",1"), "p.csv", {}, 'line 2: "id" is empty'),
        (CSV.replace("prediction", "predictoin"), "p.csv", {}, 'Did you mean "predictoin"'),
        ("id,prediction\nq,1\n", "p.csv", {}, "1 of 1 id is unknown"),
        (CSV.encode("utf-16"), "p.csv", {}, "UTF-8"),
        ("", "p.csv", {}, "empty"),
        ('{"id": "x", "prediction": 1}\n{"id": "7",', "p.jsonl", {}, "line 2"),
        ('{"id": "x", "prediction": 1, "prediction": 0}', "p.jsonl", {}, "twice"),
        ("[" * 100_000, "p.json", {}, "nested"),
        (CSV, "p.parquet", {}, "not a Parquet"),
        (CSV, "p.xlsx", {}, "must end in"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_bad_predictions_name_the_file_place_and_cause(scored, content, name, settings, words):
    with pytest.raises(ct.ScoringError, match=words) as caught:
        scored(content, name, **settings)
    assert name in str(caught.value)


def test_text_that_looks_like_a_number_or_nothing_stays_text(scored):
    score = scored("id,prediction\n1,7\n2,NA\n3,007\n", truth="id,label\n1,007\n2,NA\n3,007\n")
    assert (score.value, score.null) == (2 / 3, 0)
    assert '"007"' in score.notes[0]


def test_a_decimal_comma_is_read_only_where_it_is_certain(scored):
    truth = "id,label\n1,1.5\n2,1234\n"
    assert scored("id;prediction\n1;1,5\n2;1234\n", truth=truth, metric="mae").value == 0
    with pytest.raises(ct.ScoringError, match="decimals or thousands"):
        scored("id;prediction\n1;2\n2;1,234\n", truth=truth, metric="mae")


def test_a_bootstrap_interval_is_close_to_the_binomial_one(scored):
    truth = "id,label\n" + "".join(f"{i},1\n" for i in range(400))
    guesses = "id,prediction\n" + "".join(f"{i},{int(i < 320)}\n" for i in range(400))
    interval = scored(guesses, truth=truth, bootstrap=500).interval
    assert interval == pytest.approx((0.8 - 1.96 * 0.02, 0.8 + 1.96 * 0.02), abs=0.008)
    assert interval == scored(guesses, truth=truth, bootstrap=500).interval


def test_a_card_brings_its_own_truth_with_ids_intact(project):
    path = write(project.folder / "p.csv", "id,prediction\n007,small\n7,big\nNA,big\n")
    result = json.loads(
        cli("score", project.path, "--predictions", path, "--format", "json").stdout
    )
    assert [result[key] for key in ("metric", "value", "unit", "rows", "missing")] == [
        "accuracy",
        0.75,
        "fraction",
        4,
        1,
    ]


def test_a_cards_reported_values_are_recomputed(tmp_path):
    rows = "t,prediction\n" + "1,1\n" * 16 + "1,0\n" * 9 + "0,0\n" * 25
    card, path = write(tmp_path / "c.jsonld", evaluation()), write(tmp_path / "p.csv", rows)
    assert [claim.agrees for claim in ct.check_claims(card, path, truth_field="t")] == [False, True]


def test_a_command_evaluator_speaks_json(tmp_path):
    program = "import json, sys\nq = json.load(sys.stdin)\n"
    program += (
        "print(json.dumps({'value': q['parameters']['base'] + sum(r['truth'] == '1' for r in "
        "q['rows'])}))"
    )
    write(tmp_path / "code/predict.py", program)
    card = {
        "@context": CONTEXT,
        "@type": "Evaluator",
        "metric": "ones",
        "idField": "id",
        "truthField": "label",
    }
    path = write(
        tmp_path / "e.jsonld", card | {"parameters": {"base": 10}, "implementation": code()}
    )
    files = write(tmp_path / "p.csv", CSV), write(tmp_path / "t.csv", TRUTH)
    assert ct.score(path, *files).value == 12
    write(tmp_path / "code/predict.py", "print('done')")
    with pytest.raises(ct.ScoringError, match="must print"):
        ct.score(path, *files)


def test_a_plug_in_is_found_by_its_entry_point(scored, tmp_path, monkeypatch):
    write(
        tmp_path / "site/lab_metrics.py",
        "def ones(truth, predictions, add=0): return predictions.count('1') + add",
    )
    write(
        tmp_path / "site/lab-1.0.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n",
    )
    write(
        tmp_path / "site/lab-1.0.dist-info/entry_points.txt",
        "[croissant_tasks.metrics]\nones = lab_metrics:ones\n",
    )
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site")])
    assert scored(CSV, metric="ones", parameters={"add": 1}).value == 4


RUNS = tuple(map(Decimal, ("71.2", "72.0", "70.5", "71.8", "71.0")))


@pytest.mark.parametrize(("confidence", "half"), [(0.95, "1.850"), (0.8, "1.022")])
def test_the_interval_rule_gives_the_worked_example(confidence, half):
    centre, width = tolerance.bounds(
        ReferenceScore(values=RUNS, tolerance="interval", confidence=confidence)
    )
    assert (centre, f"{width:.3f}") == (Decimal("71.3"), half)


@pytest.mark.parametrize(
    ("reference", "inside", "outside"),
    [
        (ReferenceScore(Decimal("14")), "14.4", "14.6"),
        (ReferenceScore(Decimal("14.0")), "14.04", "14.4"),
        (
            ReferenceScore(Decimal("-2"), tolerance="absolute", margin=Decimal("0.3")),
            "-1.7",
            "-2.31",
        ),
        (
            ReferenceScore(Decimal("-200"), tolerance="relative", margin=Decimal("0.01")),
            "-202",
            "-197.9",
        ),
        (ReferenceScore(values=(Decimal(50),) * 2, tolerance="interval"), "50.5", "50.51"),
    ],
)
def test_each_rule_draws_its_line(reference, inside, outside):
    assert [tolerance.compare(Decimal(n), reference, None).agrees for n in (inside, outside)] == [
        True,
        False,
    ]


@given(st.floats(0, 1), st.integers(0, 4))
def test_a_fraction_agrees_with_its_own_rounded_percentage(value, places):
    published = ReferenceScore(Decimal(f"{100 * value:.{places}f}"))
    assert tolerance.compare(in_unit(value, "fraction", "percent"), published, "percent").agrees


def test_references_are_stable_within_a_tenth_of_the_published_value():
    assert tolerance.stability(ReferenceScore(Decimal(15), RUNS)) == "stable"
    assert tolerance.stability(ReferenceScore(Decimal(14), RUNS)) == "variable"


def test_quotes_are_never_dropped_from_a_cell(scored):
    with pytest.raises(ct.ScoringError, match="line 2 has a stray"):
        scored('id\tprediction\nx\t"Hello," she said\n', "p.tsv")
    assert scored('"id","prediction"\n"x","0"\n"7",1\n').value == 0.25


def test_parquets_bytes_and_maps_are_text_and_objects(tmp_path):
    grades = pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int64()))
    columns = {"bytes": [b"a"], "text": ["a"], "grades": grades, "ranked": [["a"]]}
    pq.write_table(pa.table(columns), path := tmp_path / "p.parquet")
    for metric, truth, column in (("exact_match", "bytes", "text"), ("ndcg", "grades", "ranked")):
        assert ct.score(ct.Evaluator(metric, truth, prediction_field=column), path).value == 1


def test_a_truth_without_rows_is_refused(scored):
    with pytest.raises(ct.ScoringError, match="no row"):
        scored(CSV, truth="id,label\n")
