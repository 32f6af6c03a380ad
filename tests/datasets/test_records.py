"""How values are put together into records: JSON paths, joins, subfields and inline data."""

import pandas as pd
import pytest

import croissant_tasks as ct


def to(id):
    return {"field": {"@id": id}}


def tuples(records):
    return [tuple(record.values()) for record in records]


def test_a_key_that_an_item_lacks_does_not_shift_the_others(data):
    data.file("d.json", [{"a": 1}, {"b": 2}, {"a": 3, "b": 4}])
    fields = [data.field(name, "Integer", f"$[*].{name}") for name in "ab"]
    assert tuples(data.read(*fields)) == [(1, None), (None, 2), (3, 4)]
    with pytest.raises(ct.InputError, match="cannot be paired"):
        data.read(*(data.field(name, "Integer", f"$..{name}") for name in "ab"))
    with pytest.raises(ct.InputError, match="nothing is at the jsonPath"):
        data.column("Text", "$[*].c")


def test_json_paths_of_different_depths(data):
    books = [{"t": "A", "qs": [{"n": 1}, {"n": 2}]}, {"t": "B", "qs": [{"n": 3}]}]
    data.file("d.json", {"v": 9, "books": books})
    version, title = data.field("v", "Integer", "$.v"), data.field("t", "Text", "$.books[*].t")
    number = data.field("n", "Integer", "$.books[*].qs[*].n")
    assert tuples(data.read(version, title, number)) == [(9, "A", 1), (9, "A", 2), (9, "B", 3)]
    assert tuples(data.read(title, number | {"repeated": True})) == [("A", [1, 2]), ("B", [3])]


def test_a_json_path_leads_into_each_line(data):
    data.file("d.jsonl", '{"a": {"b": 1}}\n{"a": null}\n')
    assert data.column("Integer", "$.a.b") == [1, None]


def test_joins_agree_with_pandas(data):
    data.file("sales.csv", "city,item,name\n1,b,first\n2,a,second\n9,b,third\n")
    data.file("cities.csv", f"id,name,size\n1,Oslo,{2**53 + 1}\n2,Rome,4\n")
    data.file("things.csv", "id,name\na,axe\nb,bow\n")
    kinds = {"id": "Integer", "name": "Text", "size": "Integer"}
    data.record_set(
        "cities", *(data.field(f"cities/{n}", k, file="cities.csv") for n, k in kinds.items())
    )
    things = {"fileObject": {"@id": "things.csv"}, "extract": {"column": "id"}}
    records = data.read(
        data.field("city", "Text", references={"@id": "cities/id"}),
        data.field("item", references=things),
        data.field("name"),
        data.bare("items/town", source={"@id": "cities/name"}),
        data.bare("items/size", "Text", source=to("cities/size")),
        data.field("thing", "Text", "name", "things.csv"),
    )
    sales, cities, things = (pd.read_csv(data.folder / f["@id"], dtype=str) for f in data.files)
    for table, key in ((cities, "city"), (things, "item")):
        sales = sales.merge(table.rename(columns={"id": key}), "left", key, suffixes=("", key))
    assert tuples(records) == tuples(
        sales.astype(object).where(sales.notna(), None).to_dict("records")
    )


@pytest.fixture
def pairs(data):
    data.file("left.csv", "a,b\n1,1\n1,2\n,1\n").file("right.csv", "a,b,v\n1,2,x\n1,1,y\n,1,z\n")
    data.record_set("right", *(data.field(f"right/{name}", file="right.csv") for name in "abv"))
    return data


def test_a_key_of_two_fields_uses_both_and_null_matches_nothing(pairs):
    keys = [pairs.field(name, references=to(f"right/{name}")) for name in "ab"]
    records = pairs.read(*keys, pairs.bare("items/v", source=to("right/v")))
    assert [record["v"] for record in records] == ["y", "x", None]


def test_a_reference_alone_does_not_multiply_records(pairs):
    assert pairs.column("Text", "a", references=to("right/a")) == ["1", "1", None]


def test_joins_that_are_unclear_are_refused(pairs):
    value, key = (
        pairs.bare("items/v", source=to("right/v")),
        pairs.field("a", references=to("right/a")),
    )
    with pytest.raises(ct.InputError, match='no "references" joins them'):
        pairs.read(pairs.field("a"), value)
    assert [f.code for f in ct.check_cards(pairs.folder).findings if f.severity == "error"] == [
        "dataset"
    ]
    with pytest.raises(ct.InputError, match='the same "references"'):
        pairs.read(key, pairs.field("b", references=to("right/a")), value)
    with pytest.raises(ct.InputError, match='"parentField"'):
        pairs.read(key, value | {"parentField": {"source": to("right/a")}})
    pairs.sets[0]["key"] = {"@id": "right/a"}
    with pytest.raises(ct.InputError, match='the "key" of "right" repeats "1"'):
        pairs.read(key, value)


def test_subfields_nest_at_any_depth(data):
    data.file("d.jsonl", '{"c": [{"r": "me", "h": {"k": 1}}, {"r": "you"}]}\n{"c": null}\n')

    def part(id, kind, *paths):
        return data.field(id, kind, "c", source={"transform": [{"jsonPath": p} for p in paths]})

    inner = data.bare("items/c/h", subField=[part("items/c/h/k", "Integer", "h", "k")])
    outer = data.bare("items/c", repeated=True, subField=[part("items/c/r", "Text", "r"), inner])
    turns = [{"r": "me", "h": {"k": 1}}, {"r": "you", "h": {"k": None}}]
    assert data.read(outer) == [{"c": turns}, {"c": None}]


def test_constants_and_inline_data_have_their_types(data):
    data.file("d.csv", "x\n1\n")
    constants = [
        data.bare("items/b", "Boolean", value="False"),
        data.bare("items/n", "Integer", value=3),
    ]
    assert data.read(data.field("x"), *constants) == [{"x": "1", "b": False, "n": 3}]
    rows = [{"own/b": "False", "own/f": 1}, {"own/b": True, "own/f": 0.5}]
    data.record_set("own", data.bare("own/b", "Boolean"), data.bare("own/f", "Float"), data=rows)
    fields = [data.bare(f"items/{name}", source=to(f"own/{name}")) for name in "bf"]
    assert tuples(data.read(*fields)) == [(False, 1), (True, 0.5)]


def test_what_is_left_out_is_named(data, caplog):
    data.file("d.csv", "x,y\n1,2\n")
    noted = data.field("x", annotation=data.field("items/x/y"))
    assert data.read(noted, data.bare("items/z", "Text"), version="1.1") == [{"x": "1", "z": None}]
    assert '"annotation" "items/x/y" is left out' in caplog.text
    assert '"items/z" has no "source"' in caplog.text
