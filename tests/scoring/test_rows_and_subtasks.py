"""Which rows of a table are records, and which subtask each is in, whatever the file's format."""

import pandas as pd
import pytest
from projects import write

import croissant_tasks as ct

ACCURACY = ct.Evaluator("accuracy", "y", prediction_field="p")


def saved(path, **columns):
    table = pd.DataFrame(columns)
    if path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    elif path.suffix == ".parquet":
        table.to_parquet(path)
    else:
        table.to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")
    return path


@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "parquet"])
def test_a_null_in_a_single_column_keeps_its_place(tmp_path, form):
    truth = saved(tmp_path / f"t.{form}", y=["a", "b, c", "d", None, "e"])
    given = saved(tmp_path / f"p.{form}", p=[None, "b, c", "d", "x", "e"])
    found = ct.score(ACCURACY, given, truth, join="order", on_null_truth="skip")
    assert (found.value, found.rows, found.null) == (3 / 4, 4, 1)


@pytest.mark.parametrize(
    "text",
    [
        "| y | p |\n|---|---|\n| a | a |\n| - | a |\n",
        "y | p\n:-: | --:\na | a\n- | a\n",
        "y,p\na,a\ny,p\n\ufeffy,p\n-,a\n",
        "y,p\n-,-\ny,a\n",
    ],
)
def test_a_rule_or_a_repeated_header_is_no_record(tmp_path, text):
    found = ct.score(ACCURACY, write(tmp_path / "p.csv", text))
    assert (found.value, found.rows) == (1 / 2, 2)


def test_shards_are_joined_by_id_and_an_error_still_names_its_line(tmp_path):
    truth = write(tmp_path / "t.csv", "id,y\n1,2\nid,y\n2,4\nid,y\n3,6\n")
    given = write(tmp_path / "p.csv", "id,p\n3,6\nid,p\n1,2\nid,p\n2,x\n")
    found = ct.score(ACCURACY, given, truth)
    assert (found.value, found.rows, found.extra) == (2 / 3, 3, 0)
    with pytest.raises(ct.ScoringError, match='line 6: "p" is "x"'):
        ct.score(ACCURACY, given, truth, metric="mae")


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_records_without_a_subtask_are_put_apart_with_a_note(tmp_path, form):
    path = saved(tmp_path / f"p.{form}", y=[*"aaaa"], p=[*"aaab"], g=["x", "x", "None", None])
    found = ct.score(ACCURACY, path, group_field="g", aggregation="macro")
    assert (found.value, found.groups) == (2 / 3, {"(empty)": 0, "None": 1, "x": 1})
    assert '1 record has no "g", and is put under "(empty)".' in found.notes


def test_version_1_keeps_its_rows_and_subtasks(tmp_path):
    path = saved(tmp_path / "p.jsonl", y=[*"aaaa"], p=[*"aaab"], g=["x", "x", "None", None])
    found = ct.score(ACCURACY, path, group_field="g", aggregation="macro", version="1")
    assert (found.value, found.outdated) == (3 / 4, True)
    path = write(tmp_path / "p.csv", "y,p\na,a\ny,p\n")
    assert ct.score(ACCURACY, path, version="1").value == 1 / 2


def test_a_subtask_that_has_no_score_is_named(tmp_path):
    path = saved(tmp_path / "p.csv", y=[0, 1, 1], p=[0.1, 0.9, 0.8], g=[*"xxz"])
    found = ct.score(ACCURACY, path, metric="roc_auc", group_field="g")
    assert (found.groups, found.notes) == ({"x": 1}, ('roc_auc has no value on "z".',))
    with pytest.raises(ct.ScoringError, match='not defined for "z"'):
        ct.score(ACCURACY, path, metric="roc_auc", group_field="g", aggregation="macro")
    path = saved(tmp_path / "p.csv", y=[*"abb"], p=["a", "b", None], g=[*"xxz"])
    (note,) = ct.score(ACCURACY, path, group_field="g", on_null="skip").notes
    assert note.startswith('Every record of "z" was skipped')


def test_a_message_points_at_the_value_that_it_quotes(tmp_path):
    with pytest.raises(ct.ScoringError, match=r'line 3: no prediction .* no class "7"'):
        ct.score(ACCURACY, write(tmp_path / "p.csv", "y,p\nx,z\n007,7\n"))
    with pytest.raises(ct.ScoringError, match=r'is "2,5", .* since "1.200" has a point'):
        ct.score(ACCURACY, write(tmp_path / "p.csv", "y;p\n1;1.200\n2;2,5\n"), metric="mae")
    (note,) = ct.score(ACCURACY, write(tmp_path / "p.csv", "y,p\nyes,yes\nYes,yes\n")).notes
    assert note.startswith('The truth has the classes "yes" and "Yes"')
