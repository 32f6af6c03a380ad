"""Splits, field ids and held-out labels in a new problem; and contracts that pin misread records."""

import hashlib
import json
from dataclasses import replace

import pytest

import croissant_tasks as ct
from croissant_tasks.cards.model.evaluator import Evaluator
from croissant_tasks.cards.model.task import Problem
from croissant_tasks.cards.resolver import Resolver
from croissant_tasks.datasets.record_hashes import pin_records
from croissant_tasks.datasets.scope import ScopeReader


def problem(data, *fields, **options):
    out = data.folder / "problem.jsonld"
    out.unlink(missing_ok=True)
    return ct.new_card("problem", out, dataset=data.save(*fields), **options)


def reader(card, evaluator=None, **changes):
    scope = replace(card.read(Problem).data_scope, **changes)
    return ScopeReader(scope, Resolver(None), evaluator)


def frozen(card, records):
    """A reader of the card's scope, as if these records had been frozen."""
    lines = "".join(json.dumps(r, sort_keys=True, separators=(",", ":")) + "\n" for r in records)
    return reader(card, count=len(records), records_hash=hashlib.sha256(lines.encode()).hexdigest())


@pytest.mark.parametrize("other", ["Test", "test "])
def test_a_split_that_is_spelt_in_two_ways_is_refused(data, other):
    data.file("d.csv", "label,split\n" + "a,test\n" * 39 + f"b,{other}\n")
    fields = data.field("label"), data.field("split")
    with pytest.raises(ct.CroissantTasksError, match=f'"test" in 39 .* "{other}" in 1'):
        problem(data, *fields)
    by_hand = reader(problem(data, *fields, train_rows=1), split="test", rows=None, count=None)
    with pytest.raises(ct.InputError, match=f'leaves out the records whose "split" is "{other}"'):
        pin_records(by_hand)


def test_records_of_an_unusual_split_are_reported(data, caplog):
    data.file("d.csv", "label,split\na,test\nb,tset\nc,\nd,dev\n")
    problem(data, data.field("label"), data.field("split"))
    assert caplog.text.count("which are not used") == 2
    assert '"tset" in 1' in caplog.text


def test_splits_are_found_by_their_type(data):
    data.file("d.csv", "label,part\na,fit\nb,final\n")
    rows = [("fit", "cr:TrainingSplit"), ("final", "cr:TestSplit")]
    fields = data.bare("splits/name", "Text"), data.bare("splits/url", "cr:Split")
    inline = [{"splits/name": name, "splits/url": url} for name, url in rows]
    data.record_set("splits", *fields, dataType="cr:Split", data=inline)
    part = data.field("part", references={"@id": "splits/name"})
    del part["dataType"]
    card = problem(data, data.field("label"), part)
    assert card.to_dict()["trainingData"]["split"] == "fit"
    assert list(reader(card).records()) == [{"row": 1, "label": "b", "part": "final"}]


@pytest.mark.parametrize("header", ["label", " label"])
def test_a_table_may_be_separated_by_a_comma_and_a_space(data, header):
    data.file("d.csv", "id, label, split\n1, a, test\n")
    card = problem(data, data.field("label", "Text", header), data.field("split"))
    assert list(reader(card).records()) == [{"row": 0, "label": "a", "split": "test"}]


@pytest.mark.parametrize("truth", ["kind", "items/kind", "the kind"])
def test_the_truth_may_be_named_by_its_id_or_column(data, truth):
    data.file("d.csv", "the kind\na\n")
    card = problem(data, data.field("kind", "Text", "the kind"), truth=truth)
    assert card.to_dict()["evaluator"]["truthField"] == "kind"


def test_a_truth_field_that_is_named_by_its_id_is_held_out(data):
    card = problem(data.file("d.csv", "x,label\n1,a\n"), data.field("x"), data.field("label"))
    evaluator = Evaluator("accuracy", truth_field="items/label")
    pins = pin_records(reader(card, evaluator))
    assert pins.unlabelled_hash == hashlib.sha256(b'{"row":0,"x":"1"}\n').hexdigest()


def test_a_test_only_problem_offers_to_hold_its_labels_out(data, caplog):
    data.file("d.csv", "label\na\n")
    assert (
        problem(data, data.field("label"), hold_out=True).to_dict()["dataScope"]["heldOut"] is True
    )
    assert not caplog.text
    assert "heldOut" not in problem(data, data.field("label")).to_dict()["dataScope"]
    assert "--hold-out" in caplog.text


def test_tables_of_one_name_get_ids_of_their_own(data):
    for folder, cell in (("a", 1), ("b", 2), ("c", 1)):
        data.put(f"{folder}/data.csv", f"x,y\n{cell},0\n")
    a, b, c = (ct.new_card("dataset", dataset=data.folder / n / "data.csv").id for n in "abc")
    assert a == c != b


def test_a_percent_encoded_file_is_pinned(data):
    data.file("my data.csv", "label\na\n", contentUrl="my%20data.csv", **{"@id": "d"})
    card = problem(data, data.field("label"))
    assert list(card.read(Problem).data_scope.files.values()) == [data.files[0]["sha256"]]
    assert not [f for f in ct.check_cards(data.folder).findings if f.code == "missing-file"]


def test_a_misread_value_is_explained_and_an_edit_is_not_taken_for_one(data):
    data.file("d.json", [{"label": "False"}])
    card = problem(data, data.field("label", "Boolean", "$[*].label"))
    with pytest.raises(
        ct.InputError, match=r'misread it. "label" in record 1 is false, not true.*--amend'
    ):
        pin_records(frozen(card, [{"row": 0, "label": True}]))
    with pytest.raises(ct.InputError, match="no longer gives the records"):
        pin_records(frozen(card, [{"row": 0, "label": "False"}]))


def test_misread_files_and_values_that_are_now_refused_are_explained(data):
    data.put("d/a.json", [{"label": 1}])
    data.put("d/old/b.json", [{"label": 2.7}])
    field = data.file_set("d/*.json", ".json").field("label", "Integer", "$[*].label")
    card, before = problem(data, field), [{"row": 0, "label": 1}, {"row": 1, "label": 2}]
    with pytest.raises(ct.InputError, match=r'misread it. The scope has 1 record, not 2.*"count"'):
        pin_records(frozen(card, before))
    (data.folder / "d/old/b.json").rename(data.folder / "d/b.json")
    with pytest.raises(ct.InputError, match=r"misread it. .*2\.7.*not a valid Integer.*--amend"):
        pin_records(frozen(card, before))


def test_a_new_dataset_says_why_numbers_are_taken_as_text(data, caplog):
    data.put("d.jsonl", '{"x": 1, "y": 0}\n{"x": "n/a", "y": 0}\n')
    ct.new_card("dataset", dataset=data.folder / "d.jsonl")
    assert '"x" is taken as text, since it holds "n/a"' in caplog.text
