"""A dataset that would use up time or memory is refused, with a message that names the limit."""

import gzip
import os

import pytest

import croissant_tasks as ct
from croissant_tasks.datasets import columns


def test_a_table_that_is_too_large_to_read_whole(tmp_path):
    (table := tmp_path / "t.csv").write_text("x,y\n")
    os.truncate(table, 4 * 2**30 + 1)
    with pytest.raises(ValueError, match="more than 4 GiB"):
        columns.read_table(table, "csv")


def test_a_table_that_unpacks_to_too_much(data, monkeypatch):
    data.file("t.csv.gz", gzip.compress(b"x\n" + b"1\n" * 499), encodingFormat="text/csv")
    monkeypatch.setattr(columns, "MAX_BYTES", 1000)
    assert data.column("Integer") == [1] * 499
    monkeypatch.setattr(columns, "MAX_BYTES", 999)
    with pytest.raises(ct.InputError, match=r"t.csv.gz: it holds more than .* read whole"):
        data.column("Integer")


@pytest.mark.parametrize("transform", [{"regex": "(a|aa)+$"}, {"replace": "(a|aa)+$/b"}])
def test_a_transform_that_would_never_end(data, monkeypatch, transform):
    monkeypatch.setattr("croissant_tasks.base.patterns.MAX_SECONDS", 0.05)
    data.file("t.csv", "x\n" + "a" * 80 + "!\n")
    with pytest.raises(ct.InputError, match=r"took over 0\.05 s"):
        data.column(source={"transform": transform})


def test_a_pattern_of_files_with_too_many_choices(data):
    data.put("a.csv", "x\n1\n")
    data.file_set("{a,b}" * 40 + ".csv")
    with pytest.raises(ct.InputError, match="more than 10,000"):
        data.column()
