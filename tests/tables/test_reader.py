"""Paths into nested records, and tables in a .zip or .gz."""

import csv
import gzip
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from croissant_tasks.errors import ScoringError
from croissant_tasks.tables import packed, reader
from croissant_tasks.tables.reader import from_records, read_table, table_suffix

RECORDS = [
    {"id": 1, "reply": {"choices": [{"text": "a"}, {"text": "b"}]}},
    {"id": 2, "reply": {"choices": []}},
    {"id": 3, "reply": None},
]


def saved(folder, kind):
    path = folder / f"outputs.{kind.partition('-')[0]}"
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(RECORDS), path)
    elif kind == "jsonl":
        path.write_text("\n".join(map(json.dumps, RECORDS)))
    else:
        spell = repr if kind == "csv-python" else json.dumps
        with path.open("w", newline="") as file:
            rows = [[record["id"], spell(record["reply"])] for record in RECORDS]
            csv.writer(file).writerows([["id", "reply"], *rows])
    return path


@pytest.mark.parametrize("packing", ["", ".gz", ".zip"])
@pytest.mark.parametrize("kind", ["jsonl", "parquet", "csv", "csv-python"])
def test_a_path_leads_into_nested_records_of_any_table(tmp_path, kind, packing):
    plain = saved(tmp_path, kind)
    path = plain.with_name(plain.name + packing)
    if packing == ".gz":
        path.write_bytes(gzip.compress(plain.read_bytes()))
    elif packing:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(plain, f"results/{plain.name}")
            for junk in (f"__MACOSX/results/._{plain.name}", "results/.DS_Store", "results/"):
                archive.writestr(junk, "")
    path = path.rename(tmp_path / f"predictions{table_suffix(path)}")
    table = read_table(path, ["id"])
    assert table.column("reply.choices.0.text").values == ["a", None, None]
    assert table.column("reply.choices.-1.text").values == ["b", None, None]
    assert table.find("reply.choices.1") and not table.find("reply.choices.2")
    with pytest.raises(ScoringError, match=r'no record has .* mean "reply\.choices\.0\.text"'):
        table.column("reply.choice.0.text")


def test_a_name_with_a_dot_comes_before_a_path():
    record = {"a.b": 1, "a": {"b": 2, "gpt-3.5": {"c": 3}, "null": None}, "v1.5": {"d": 4}}
    table = from_records([record], "records", str)
    found = [table.column(name)[0] for name in ("a.b", "a.gpt-3.5.c", "a.null", "v1.5.d")]
    assert found == [1, 3, None, 4]


def test_a_zip_of_two_tables_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", "id\n1\n")
        archive.writestr("b.csv", "id\n2\n")
    with pytest.raises(ScoringError, match=r'two\.zip: .* has 2, such as "a\.csv", "b\.csv"'):
        read_table(tmp_path / "two.zip", [])


@pytest.mark.parametrize("name", ["a.zip", "a.csv.gz"])
def test_a_cut_off_or_oversized_archive_is_refused(tmp_path, monkeypatch, name):
    path, text = tmp_path / name, b"id\n" + b"1\n" * 1000
    path.write_bytes(gzip.compress(text))
    if name == "a.zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", text)
    with monkeypatch.context() as patch:
        patch.setattr(packed, "MAX_UNPACKED_BYTES", 1000)
        with pytest.raises(ScoringError, match="unpacks to more than"):
            read_table(path, [])
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ScoringError, match="damaged or cut off"):
        read_table(path, [])


@pytest.mark.parametrize(
    ("limit", "kind", "problem"),
    [("MAX_BYTES", "csv", "is larger than"), ("MAX_PARQUET_ROWS", "parquet", "more than 2 rows")],
)
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit, kind, problem):
    monkeypatch.setattr(reader, limit, 2)
    with pytest.raises(ScoringError, match=problem):
        read_table(saved(tmp_path, kind), [])
