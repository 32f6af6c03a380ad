"""Data scopes with several record sets, nested fields and folds."""

import hashlib
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import CONTEXT, LAB, write

import croissant_tasks as ct
from croissant_tasks.cards.model.task import Problem
from croissant_tasks.cards.resolver import Resolver
from croissant_tasks.datasets.folds import deal
from croissant_tasks.datasets.nested_fields import with_value
from croissant_tasks.datasets.record_hashes import Copies, pin_records
from croissant_tasks.datasets.scope import ScopeReader
from croissant_tasks.tables.nested import ABSENT
from croissant_tasks.tables.reader import read_table


def problem(data, scope, more=None, **evaluator):
    card = {"@context": CONTEXT, "@id": LAB + "p", "@type": "TaskProblem", "name": "p"}
    card["dataScope"] = {"dataset": "metadata.json", "recordSet": "items", **scope}
    card["output"] = {"@type": "OutputSpec"}
    card["evaluator"] = {"metric": "accuracy", "truthField": "y", **evaluator}
    return write(data.folder / "p.jsonld", card | (more or {}))


def written(path):
    """The records without their truth, and the truth, as a run gets them."""
    card, files = ct.load_card(path), [path.with_name(f"{n}.jsonl") for n in ("given", "truth")]
    evaluator = ct.Evaluator.read(card.root.node("evaluator"))
    pin_records(
        ScopeReader(card.read(Problem).data_scope, Resolver(None), evaluator), Copies(None, *files)
    )
    return [list(map(json.loads, file.read_text().splitlines())) for file in files]


def errors(path):
    return [finding.message for finding in ct.check_cards(path).errors]


@pytest.fixture
def two_sets(data):
    data.file("i.csv", "x,y\n3,c\n").file("b.csv", "y\na\nb\n")
    data.record_set("birds", data.field("birds/y", file="b.csv"))
    data.save(data.field("x"), data.field("y"))
    return data


BOTH = {"recordSet": ["items", "birds"]}


def test_record_sets_come_in_the_order_of_their_names_and_rows_count_over_all(two_sets):
    path = problem(two_sets, BOTH, groupField="subtask")
    assert not errors(path)
    records, truth = written(path)
    assert records[2] == {"row": 2, "subtask": "items", "x": "3"}
    assert [tuple(row.values()) for row in truth] == [
        (0, "birds", "a"),
        (1, "birds", "b"),
        (2, "items", "c"),
    ]
    predictions = write(two_sets.folder / "p.csv", "row,prediction\n0,a\n1,a\n2,c\n")
    assert ct.score(path, predictions).groups == {"birds": 0.5, "items": 1}


def test_a_field_must_be_in_every_record_set(two_sets):
    path = problem(two_sets, BOTH, truthField="x")
    assert len(errors(path)) == 1 and '"birds" has no field "x"' in errors(path)[0]
    with pytest.raises(ct.InputError, match='no field in "birds" named "x"'):
        written(path)


def test_training_on_one_of_the_scored_record_sets_is_an_error(two_sets):
    training = {"trainingData": {"dataset": "metadata.json", "recordSet": "birds"}}
    assert "leaks their truth" in errors(problem(two_sets, BOTH, training))[0]


@pytest.fixture
def nested(data):
    data.file("d.json", [{"a": "p", "b": "q"}, {"a": "r", "b": "s"}])
    parts = [data.field(f"items/y/{name}", "Text", f"$[*].{name}") for name in "ab"]
    data.save(data.bare("items/y", subField=parts))
    return data


@pytest.mark.parametrize("truth", ["y.a", "items/y.a"])
def test_a_nested_truth_is_held_out_alone(nested, truth):
    path = problem(nested, {}, truthField=truth, idField="y.b")
    assert not errors(path)
    assert written(path)[0] == [{"y": {"b": "q"}}, {"y": {"b": "s"}}]
    assert read_table(nested.folder / "truth.jsonl", []).column(truth).values == ["p", "r"]


def test_a_path_that_leads_nowhere_is_refused(nested):
    with pytest.raises(ct.InputError, match=r'No record has a value at "y\.c".*y\.[ab]'):
        written(problem(nested, {}, truthField="y.c"))


def test_a_field_of_that_very_name_comes_first(data):
    data.file("d.csv", 'y,y.a\n"{""a"": 1}",2\n').save(data.field("y"), data.field("y.a"))
    records, truth = written(problem(data, {}, truthField="y.a"))
    assert (records, truth) == ([{"row": 0, "y": '{"a": 1}'}], [{"row": 0, "y.a": "2"}])


@pytest.mark.parametrize(
    ("record", "path", "value", "without"),
    [
        ({"a": [{"b": 1, "c": 2}]}, "a.0.b", 1, {"a": [{"c": 2}]}),
        ({"a": [1, 2]}, "a.-1", 2, {"a": [1, None]}),
        ({"a": '{"c": 2, "b": 1}'}, "a.b", 1, {"a": '{"c": 2}'}),
        ({"a": 0, "a.b": 1}, "a.b", 1, {"a": 0}),
        ({"a.b": {"c.d": 1}}, "a.b.c.d", 1, {"a.b": {}}),
    ],
)
def test_a_value_can_be_taken_out_and_put_back(record, path, value, without):
    assert with_value(record, path, ABSENT) == without
    assert with_value(without, path, value) == record


@given(st.lists(st.sampled_from(["a", "b", 1, None])), st.integers(2, 7), st.integers(0, 99))
def test_folds_differ_by_at_most_one_record_overall_and_in_each_stratum(strata, folds, seed):
    dealt = deal(strata, folds, seed)
    parts = [
        [fold for fold, s in zip(dealt, strata, strict=True) if s == one] for one in set(strata)
    ]
    for sizes in map(Counter, [dealt, *parts]):
        assert set(sizes) <= set(range(folds))
        assert max(sizes[n] for n in range(folds)) - min(sizes[n] for n in range(folds)) <= 1


@pytest.fixture
def six(data):
    data.file("d.csv", "y,part,gap\na,7,1\na,7,1\nb,3,\nb,3,2\na,7,2\nb,10,2\n")
    data.save(data.field("y"), data.field("part", "Integer"), data.field("gap", "Integer"))
    return data


@pytest.mark.parametrize("seed", [None, 5])
def test_folds_follow_the_documented_rule(six, seed):
    order = sorted(range(6), key=lambda n: hashlib.sha256(b"%d:%d" % (seed or 0, n)).digest())
    path = problem(six, {"folds": 3} | ({"seed": seed} if seed else {}), groupField="fold")
    assert not errors(path)
    assert [row["fold"] for row in written(path)[1]] == [order.index(n) % 3 for n in range(6)]


def test_published_folds_keep_their_names(six):
    truth = written(problem(six, {"foldField": "part"}, groupField="fold"))[1]
    assert [row["fold"] for row in truth] == [7, 7, 3, 3, 7, 10]


@pytest.mark.parametrize(
    ("scope", "cause"),
    [
        ({"folds": 7}, "6 records are too few"),
        ({"folds": 1001}, "from 2 to 1,000"),
        ({"folds": 2, "heldOut": False}, "always holds out"),
        ({"folds": 2, "stratify": "z"}, 'no field "z"'),
        ({"seed": 1}, "no effect"),
        ({"foldField": "part", "stratify": "y"}, "no effect"),
        ({"foldField": "part", "folds": 2}, "names 3"),
        ({"foldField": "part", "rows": "0:2"}, "names 1"),
        ({"foldField": "gap"}, "no fold in record 3"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(six, scope, cause):
    with pytest.raises(ct.InputError, match=cause):
        written(problem(six, scope))


def test_a_datasets_own_field_is_never_overwritten(data):
    data.file("d.csv", "y,fold\na,1\nb,2\n").save(data.field("y"), data.field("fold"))
    with pytest.raises(ct.InputError, match='"foldField": "fold"'):
        written(problem(data, {"folds": 2}))
