"""`ct new dataset` describes a table so that its records come back as they were saved."""

import gzip
import json
import random
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croissant_tasks as ct
from croissant_tasks.datasets.dataset import Dataset

ROWS = [{"id": "007", "size": 1.5, "label": "a,b"}, {"id": "8", "size": 2.0, "label": "c"}]
CSV = 'id,size,label\n007,1.5,"a,b"\n8,2,c\n'


def records(data, name, content=None, **options):
    if content is not None:
        data.put(name, content)
    card = ct.new_card(
        "dataset", data.folder / f"{name}.jsonld", dataset=data.folder / name, **options
    )
    assert ct.check_cards(card).errors == ()
    return list(Dataset(card.root).records("records"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "id;size;label\n007;1.5;a,b\n8;2;c\n"),
        ("t.txt", "My table\r\n\r\nid|size|label\r\n007|1.5|a,b\r\n8|2|c\r\n"),
        ("t.csv", "Sizes,,\n,,\n" + CSV),
        ("t.csv", "id\tsize\tlabel\n007\t1.5\ta,b\n8\t2\tc\n"),
        ("t.CSV.gz", gzip.compress(CSV.encode(), mtime=0)),
        ("t.json", json.dumps(ROWS, indent=1)),
        ("t.json", {"version": 1, "the rows": ROWS}),
        ("t.json", {key: [row[key] for row in ROWS] for key in ROWS[0]}),
        ("t.json", "\n".join(map(json.dumps, ROWS))),
    ],
    ids=range(9),
)
def test_each_form_of_a_table_gives_the_same_records(data, name, content):
    assert records(data, name, content) == ROWS


def test_a_zip_of_one_table(data):
    with zipfile.ZipFile(data.folder / "t.zip", "w") as archive:
        archive.writestr("in/my t.csv", CSV)
    assert records(data, "t.zip") == ROWS


def test_a_table_with_no_header_takes_names_or_gets_a_warning(data, caplog):
    text = CSV.partition("\n")[2]
    assert records(data, "t.csv", text, columns="id,size,label") == ROWS
    records(data, "u.csv", text)
    assert "--columns" in caplog.text


@pytest.mark.parametrize("number", ["1,5", "2.250,25", "2,250.25", "2\xa0250,25"])
def test_numbers_with_separators_stay_text_with_a_warning(data, caplog, number):
    assert records(data, "t.csv", f"id;size\n1;{number}\n") == [{"id": 1, "size": number}]
    assert '"size" is taken as text' in caplog.text


def test_one_object_is_a_record_only_in_json_lines(data):
    text = '{"id": 1, "turns": [{"text": "a"}]}\n'
    assert records(data, "t.jsonl", text) == [json.loads(text)]
    with pytest.raises(ct.InputError, match="must be a list of objects"):
        records(data, "t.json", {"id": {"0": 1}, "label": {"0": "a"}})


def test_a_comment_that_could_be_the_header_gets_a_warning(data, caplog):
    records(data, "t.csv", "# made in 2020, by us\nid,label\n1,a\n")
    assert "If it is a comment" in caplog.text


def test_a_fields_own_file(data):
    assert records(data, "t.de", "eins\nzwei\n", format="lines") == [
        {"truth": "eins"},
        {"truth": "zwei"},
    ]


@pytest.mark.parametrize("seed", range(12))
def test_nested_records_come_back_whole(data, seed):
    rng = random.Random(seed)

    def shape(depth):
        kind = rng.choice(["one", "list", "object", "objects"][: 4 if depth else 2])
        if kind.startswith("object"):
            keys = rng.sample(["a", "b", "c-d", "é", "where"], 2)
            parts = {key: shape(depth - 1) for key in keys}
            one = lambda: {key: part() for key, part in parts.items()}  # noqa: E731
        else:
            pool = rng.choice([["007", "NA", "", "[x"], [1, -2], [0.5, 1e-7], [True, False]])
            one = lambda: rng.choice(pool)  # noqa: E731
        return (
            one if kind in ("one", "object") else lambda: [one() for _ in range(rng.randint(1, 2))]
        )

    parts = {key: shape(3) for key in "xyz"}
    rows = [{key: part() for key, part in parts.items()} for _ in range(3)]
    if seed % 2:
        pq.write_table(pa.Table.from_pylist(rows), data.folder / "t.parquet")
        assert records(data, "t.parquet") == rows
    else:
        assert records(data, "t.jsonl", "\n".join(map(json.dumps, rows))) == rows


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.xlsx", "PK", "only CSV, TSV, JSON"),
        ("t.parquet", "id,label", "Parquet"),
        ("t.csv", "a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        ("t.csv", "a\n1\n", "two or more columns"),
        ("t.jsonl", '{"a": {"b": 1}, "c": 1}\n{"a": 2, "c": 1}\n', '"a" mixes objects'),
        ("t.jsonl", '{"c": 1, "a": ' + '{"a": ' * 20 + "1" + "}" * 21, "at most 8 deep"),
        ("t.csv.gz", "id,label", "damaged"),
    ],
)
def test_what_cannot_be_described_is_refused_with_the_cause(data, name, content, cause):
    with pytest.raises(ct.InputError, match=f"{name}: .*{cause}"):
        records(data, name, content)


@pytest.mark.parametrize(("truth", "kind"), [("answer.year", "Integer"), ("turns.-1.text", "Text")])
def test_the_truth_of_a_new_problem_may_be_nested(data, truth, kind):
    rows = [{"answer": {"year": 1990 + n}, "turns": [{"text": f"t{n}"}]} for n in range(2)]
    records(data, "t.jsonl", "\n".join(map(json.dumps, rows)))
    described = data.folder / "t.jsonl.jsonld"
    card = ct.new_card("problem", data.folder / "p.json", dataset=described, truth=truth)
    assert card.to_dict()["output"]["schema"]["field"][-1]["dataType"] == kind
    assert "onNullTruth" not in card.to_dict()["evaluator"]
    right = {"answer.year": 1990, "turns.-1.text": "t0"}[truth]
    data.put("outputs.csv", f"row,prediction\n0,{right}\n1,{right}\n")
    assert ct.score(card, data.folder / "outputs.csv").value == 0.5
    with pytest.raises(ct.CroissantTasksError, match=r'no field "turns\.text"'):
        ct.new_card("problem", dataset=described, truth="turns.text")
