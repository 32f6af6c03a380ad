"""A value is read as its field's transforms, format and type say, in every file format."""

import csv
import io
import json
import random

import mlcroissant as mlc
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import arff

import croissant_tasks as ct
from croissant_tasks.datasets import reader_0_1


def parquet(**columns):
    pq.write_table(pa.table(columns), out := io.BytesIO())
    return out.getvalue()


def stored(data, form, cells):
    """A file with these cells as its column x. Returns the field's extract."""
    if form == ".csv":
        csv.writer(out := io.StringIO()).writerows([("x", "n"), *((cell, 0) for cell in cells)])
        content = out.getvalue()
    elif form == ".parquet":
        content = parquet(x=cells)
    elif form == ".arff":
        rows = "\n".join("?" if cell is None else repr(cell) for cell in cells)
        content = f"@relation r\n@attribute x string\n@data\n{rows}\n"
    elif form == ".json":
        content = [{"x": cell} for cell in cells]
    else:
        content = "".join(json.dumps({"x": cell}) + "\n" for cell in cells)
    data.file("data" + form, content)
    return "$[*].x" if form == ".json" else "x"


@pytest.fixture(params=[".csv", ".json", ".jsonl", ".parquet", ".arff"])
def form(request):
    return request.param


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("Boolean", ["False", "true", "0", None], [False, True, False, None]),
        ("Integer", [2**53 + 1, None], [2**53 + 1, None]),
        ("Text", [7, None, 2**53 + 1], ["7", None, "9007199254740993"]),
    ],
)
def test_every_format_gives_the_same_values(data, form, kind, cells, expected):
    assert json.dumps(data.column(kind, stored(data, form, cells))) == json.dumps(expected)


def test_no_format_cuts_a_fraction_to_an_integer(data, form):
    with pytest.raises(ct.InputError, match=r'"2\.7" in record 2, which is not a valid Integer'):
        data.column("Integer", stored(data, form, [1.0, 2.7]))


def test_two_fields_type_one_column_each_in_its_own_way(data):
    data.file("data.csv", "x\nFalse\nTrue\n")
    records = data.read(data.field("flag", "Boolean", "x"), data.field("word", "Text", "x"))
    assert records == [{"flag": False, "word": "False"}, {"flag": True, "word": "True"}]


@pytest.mark.parametrize(
    ("kind", "source", "cells", "expected"),
    [
        ("Text", {"transform": {"replace": r"\n/<eos>"}}, ["a\nb"], ["a<eos>b"]),
        ("Text", {"transform": {"replace": r"\//-"}}, ["a/b"], ["a-b"]),
        ("Float", {"transform": {"replace": ",/."}}, ["1,5"], [1.5]),
        ("Boolean", {"transform": {"regex": "is (.*)"}}, ["is False"], [False]),
        ("Integer", {"transform": {"regex": r"(\d+) kg"}}, ["about 70 kg", "?"], [70, None]),
        ("Boolean", {"transform": {"separator": "|"}}, ["no|yes"], [[False, True]]),
        ("Integer", {"transform": {"delimiter": ";"}}, ["1; 2"], [[1, 2]]),
        ("Text", {"transform": [{"separator": "|"}, {"replace": "a/b"}]}, ["a|c"], [["b", "c"]]),
        ("Integer", {"transform": {"jsonQuery": "a.b"}}, ['{"a": {"b": 1}}'], [1]),
        ("Integer", {"transform": {"jsonPath": "$[1]"}}, ["[4, 5]"], [5]),
        ("Integer", {"transform": {"jsonPath": "a[*]"}}, ['{"a": [4, 5]}'], [[4, 5]]),
        ("Date", {"format": "dd/MM/yyyy"}, ["01/02/2024"], ["2024-02-01T00:00:00"]),
        ("Date", {"transform": {"format": "%d/%m/%Y"}}, ["01/02/2024"], ["2024-02-01T00:00:00"]),
        ("Date", {"format": "yy-M-d'T'H:mm"}, ["24-2-1T9:30"], ["2024-02-01T09:30:00"]),
        ("Date", {}, ["1/2/2024", "13/2/2024"], ["2024-02-01T00:00:00", "2024-02-13T00:00:00"]),
        ("Date", {}, ["1.2.24", "2.13.24"], ["2024-01-02T00:00:00", "2024-02-13T00:00:00"]),
        ("Date", {}, ["2024-01-02 03:04:05.6"], ["2024-01-02T03:04:05.600000"]),
        ("Date", {}, ["Jan 5 10:30 2024"], ["2024-01-05T10:30:00"]),
        ("Time", {}, ["9:05:01", "10:30"], ["09:05:01", "10:30:00"]),
        ("Time", {"format": "h:mm a"}, ["1:05 PM"], ["13:05:00"]),
        ("Float", {"format": "#,##0.00"}, ["1,234.50"], [1234.5]),
        ("Number", {}, ["1.5"], [1.5]),
        ("String", {}, ["007"], ["007"]),
        ("cr:BoundingBox", {}, ["1 2 3 4", "[1, 2, 3, 4.5]"], [[1, 2, 3, 4], [1, 2, 3, 4.5]]),
    ],
)
def test_transforms_and_formats_are_applied(data, kind, source, cells, expected):
    assert data.column(kind, stored(data, ".csv", cells), source=source) == expected


@pytest.mark.parametrize(
    ("kind", "source", "cells", "cause"),
    [
        ("Date", {}, ["13/02/2024", "02/13/2024"], "ambiguous"),
        ("Date", {}, ["24-01-05"], "ambiguous"),
        ("Date", {}, ["10:30"], "not a valid Date"),
        ("Date", {}, ["1700000000"], "not a valid Date"),
        ("Date", {"format": "dd/MM/yyyy"}, ["02/13/2024"], 'in the format "dd/MM/yyyy"'),
        ("Date", {"format": "QQQ yyyy"}, ["Q1 2024"], '"QQQ" in the format'),
        ("Float", {"format": "0%"}, ["5%"], '"format" "0%"'),
        ("Float", {"format": "#,##0.00"}, ["1,5"], "not a valid Float"),
        ("Text", {"format": "x"}, ["a"], '"format"'),
        ("cr:UInt8", {}, ["256"], "not a valid uint8"),
        ("Text", {"transform": {"replace": "a"}}, ["a"], '"replace"'),
        ("Text", {"transform": {"replace": "$/"}}, ["$5"], '"replace"'),
        ("Text", {"transform": {"regex": "("}}, ["a"], '"regex"'),
        ("Text", {"transform": {"readLines": True}}, ["a"], '"readLines"'),
        ("Text", {"transform": {"unArchive": True}}, ["a"], '"unArchive"'),
        ("Text", {"transform": {"regex": "(a)", "lowercase": True}}, ["a"], '"lowercase"'),
        ("Text", {"transforms": {"regex": "(a)"}}, ["a"], 'Did you mean "transform"'),
        ("Text", {"recordSet": {"@id": "items"}}, ["a"], '"recordSet"'),
        ("Text", {"samplingRate": 8000}, ["a"], '"samplingRate"'),
        ("Text", {"transform": {"jsonPath": "a"}}, ["a"], "not JSON"),
    ],
)
def test_what_cannot_be_applied_is_refused_by_name(data, kind, source, cells, cause):
    with pytest.raises(ct.InputError, match=cause):
        data.column(kind, stored(data, ".csv", cells), source=source)


def test_a_value_that_becomes_null_is_reported(data, caplog):
    data.file("data.csv", "x,y\ninf,b\n")
    regex = {"transform": {"regex": "(a)"}}
    assert data.read(data.field("x", "Float"), data.field("y", source=regex)) == [
        {"x": None, "y": None}
    ]
    assert "holds inf" in caplog.text
    assert '"regex" does not match, as in "b"' in caplog.text


def test_another_file_may_settle_the_order_of_dates(data):
    data.put("a.csv", "x\n01/02/2024\n")
    data.put("b.csv", "x\n20/02/2024\n")
    assert data.file_set("*.csv").column("Date") == ["2024-02-01T00:00:00", "2024-02-20T00:00:00"]


@pytest.mark.parametrize("key", ["repeated", "isArray"])
def test_text_in_an_array_is_not_split_into_letters(data, key):
    stored(data, ".jsonl", ["cat", ["a", 1], '["b"]', None])
    assert data.column(**{key: True}) == [["cat"], ["a", "1"], ["b"], None]


def test_an_array_must_have_its_shape(data):
    stored(data, ".jsonl", [[[1, 2]], [[1, 2], [3]]])
    with pytest.raises(ct.InputError, match='record 2, which does not have the "arrayShape"'):
        data.column("Integer", isArray=True, arrayShape="-1,2")


def test_parquet_lists_and_structs_keep_their_digits(data):
    big = 2**62 + 1
    data.file("data.parquet", parquet(x=[[big, None]], y=[{"n": big}]))
    inner = data.field("y", "Integer", source={"transform": {"jsonPath": "n"}})
    assert data.read(data.field("x"), inner) == [{"x": [str(big), None], "y": big}]


@pytest.mark.parametrize("name", ["id", None])
def test_the_index_that_pandas_saved_is_a_column(data, name):
    frame = pd.DataFrame({"a": [1, 2]}, index=pd.RangeIndex(5, 7, name=name))
    assert data.file("data.parquet", frame.to_parquet()).column("Integer", name or "index") == [
        5,
        6,
    ]


def test_arff_has_missing_values_quotes_and_sparse_rows(data):
    head = "% note\n@RELATION r\n@ATTRIBUTE 'a b' REAL\n@attribute x {no, 'y, es', '?'}\n@DATA\n"
    data.file("data.arff", head + "1.5, 'y, es'\n?,?\n2,'?' % why\n{0 3}\n{1 'y, es'}\n")
    records = data.read(data.field("n", "Float", "a b"), data.field("x"))
    expected = [(1.5, "y, es"), (None, None), (2, "?"), (3, "no"), (0, "y, es")]
    assert [(record["n"], record["x"]) for record in records] == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.arff", "@attribute x {a}\n@data\nb\n", 'line 3: "b" is not one of the classes'),
        ("d.arff", "@attribute x {a}\n@data\na,{2}\n", "line 3: it has 2 values"),
        ("d.arff", "@attribute x relational\n", '"relational"'),
        ("d.jsonl", '{"x": 1}\n{"x": 1, "x": 2}\n', 'line 2: The key "x" is given twice'),
        ("d.jsonl", '{"x": {}}\n', "not a valid Text"),
        ("d.csv", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("d.csv", "x\né\n".encode("cp1252"), "not UTF-8"),
        ("d.txt", "x\n1\n", 'encodingFormat "text/plain"'),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(data, name, content, cause):
    with pytest.raises(ct.InputError, match=f"{name}.*{cause}"):
        data.file(name, content).column()


@pytest.mark.parametrize("seed", range(2))
def test_clean_data_agrees_with_pandas_mlcroissant_and_the_last_release(data, form, seed):
    draw = random.Random(seed)
    frame = pd.DataFrame(
        {
            "i": [draw.randint(-(10**9), 10**9) for _ in range(20)],
            "f": [draw.randint(-999, 999) / 8 for _ in range(20)],
            "t": [draw.choice(["cat", "dog", "owl"]) for _ in range(20)],
            "b": [draw.randint(0, 1) for _ in range(20)],
        }
    )
    head = "@relation r\n@attribute i real\n@attribute f real\n@attribute t {cat,dog,owl}\n"
    head += "@attribute b real\n@data\n"
    write, read = {
        ".csv": (lambda: frame.to_csv(index=False), pd.read_csv),
        ".json": (lambda: frame.to_json(orient="records"), pd.read_json),
        ".jsonl": (
            lambda: frame.to_json(orient="records", lines=True),
            lambda p: pd.read_json(p, lines=True),
        ),
        ".parquet": (frame.to_parquet, pd.read_parquet),
        ".arff": (
            lambda: head + frame.to_csv(index=False, header=False),
            lambda p: pd.DataFrame(arff.loadarff(p)[0]),
        ),
    }[form]
    data.file("data" + form, write())
    kinds = {"i": "Integer", "f": "Float", "t": "Text", "b": "Boolean"}
    ours = data.read(
        *(data.field(n, k, f"$[*].{n}" if form == ".json" else n) for n, k in kinds.items())
    )

    def decoded(records):
        return [[v.decode() if isinstance(v, bytes) else v for v in r.values()] for r in records]

    path = data.folder / "metadata.json"
    assert decoded(ours) == decoded(read(data.folder / f"data{form}").to_dict("records"))
    assert decoded(ours) == decoded(mlc.Dataset(path).records("items"))
    assert json.dumps(ours) == json.dumps(
        list(reader_0_1.records(ct.load_card(path).root, "items"))
    )
