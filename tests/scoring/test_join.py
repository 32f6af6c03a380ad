"""Joining by id, beside a plain dictionary, and with the tables cut into small parts."""

import csv
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from small_parts import small_parts

import croissant_tasks as ct
from croissant_tasks.scoring.evaluator import score_records
from croissant_tasks.scoring.inputs import read_table_for
from croissant_tasks.scoring.records import summarise


def saved(path, name, rows):
    records = [{"id": key, name: value} for key, value in rows]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, records)))
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("id", name), *rows])
    return path


def scored(evaluator, *files):
    return score_records(evaluator, *(read_table_for(evaluator, file) for file in files))


def drawn(chance, values):
    """Rows of truth, and of predictions in which some ids are missing, repeated or unknown."""
    ids = [f"r{n}" for n in chance.sample(range(99), 18)]
    given = ids[chance.choice([0, 2]) : chance.choice([14, 18])]
    given += chance.choices(ids, k=chance.choice([0, 0, 4]))
    chance.shuffle(given)
    return [[(key, chance.choice(values)) for key in side] for side in (ids[:14], given)]


@pytest.mark.parametrize("on_duplicate", ["first", "last", "wrong", "error"])
def test_each_record_gets_the_prediction_that_a_dictionary_gives(tmp_path, on_duplicate):
    evaluator = ct.Evaluator(
        "accuracy", truth_field="truth", id_field="id", on_duplicate=on_duplicate
    )
    for seed in range(15):
        truth, given = drawn(random.Random(seed), "abc")
        files = (
            saved(tmp_path / "p.csv", "prediction", given),
            saved(tmp_path / "t.csv", "truth", truth),
        )
        lines = {}
        for line, (key, _) in enumerate(given, 2):
            lines.setdefault(key, []).append(line)
        repeated = {key: found for key, found in lines.items() if len(found) > 1}
        if repeated and on_duplicate == "error":
            key, (first, second, *_) = next(iter(repeated.items()))
            message = f'line {second}: the id "{key}" is already on line {first}\\.'
            with small_parts(), pytest.raises(ct.ScoringError, match=message):
                scored(evaluator, *files)
            continue
        answers = dict(reversed(given) if on_duplicate == "first" else given)
        answers |= dict.fromkeys(repeated if on_duplicate == "wrong" else ())
        with small_parts():
            table = scored(evaluator, *files)
        assert table.ids.values == [key for key, _ in truth]
        assert table.answers.values == [answers.get(key) for key, _ in truth]
        assert table.measures[0].values.tolist() == [answers.get(key) == v for key, v in truth]
        assert table.duplicate == len(given) - len(lines)
        assert table.extra == len(lines.keys() - dict(truth))


def outcome(evaluator, files):
    try:
        table = scored(evaluator, *files)
    except ct.ScoringError as error:
        return str(error)
    values = table.measures[0].values
    by_record = table.ids, table.truths, table.answers, () if values is None else values
    return summarise(table), table.missing, table.null, *map(list, by_record)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_no_score_or_message_depends_on_the_size_of_the_parts(tmp_path, suffix):
    kinds = set()
    for seed in range(40):
        chance = random.Random(seed)
        numbers = [repr(chance.lognormvariate(0, 5)) for _ in range(6)]
        truth, given = drawn(chance, numbers + chance.sample(["", "NA", "1,5", " 2", "inf"], 1))
        files = [
            saved(tmp_path / f"{name}{suffix}", name, rows)
            for name, rows in (("prediction", given), ("truth", truth))
        ]
        evaluator = ct.Evaluator(
            chance.choice(["rmse", "mae", "exact_match", "accuracy"]),
            truth_field="truth",
            id_field="id",
            on_missing=chance.choice(["skip", "skip", "wrong"]),
            on_null=chance.choice(["skip", "skip", "wrong"]),
            on_null_truth="skip",
            on_duplicate=chance.choice(["first", "last", "error"]),
            on_extra=chance.choice(["ignore", "ignore", "error"]),
        )
        whole = outcome(evaluator, files)
        with small_parts():
            assert outcome(evaluator, files) == whole, seed
        kinds.add(type(whole))
    assert kinds == {str, tuple}


def test_an_id_that_is_no_valid_text_is_refused(tmp_path):
    path = saved(tmp_path / "p.jsonl", "prediction", [(1, "a"), ("\ud800", "a")])
    with pytest.raises(ct.ScoringError, match='a value of "id" is not valid text'):
        ct.score(ct.Evaluator("mean", id_field="id"), path)
