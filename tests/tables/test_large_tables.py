"""The shortcuts for large tables give what the plain way gives."""

import io
import json
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, matthews_corrcoef, root_mean_squared_error
from small_parts import small_parts

import croissant_tasks as ct
from croissant_tasks.errors import CroissantTasksError, ScoringError
from croissant_tasks.tables import arrow, json_lines, spool
from croissant_tasks.tables.cells import Cells
from croissant_tasks.tables.json_blocks import read_block
from croissant_tasks.tables.lookup import look_up
from croissant_tasks.tables.parts import Parts
from croissant_tasks.tables.reader import read_table

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)

ODD_VALUES = [
    *"-0 -0.0 1E5 1e999 1e-999 NaN -Infinity 01 1. 0.1234567890123456789012 4.9e-324".split(),
    *map(str, (2**63 - 1, 2**63, 2**64, -(2**63) - 1, 10**30)),
    *r'"\ud800" "\ud83d\ude00" "\u003a" "\u003A" "a:b" "\\u003a" "é" " x " null true'.split(),
    '{"k": 1, "k": 2}',
    "[1,\r2]",
    "[" * 300 + "]" * 300,
]
values = st.sampled_from(ODD_VALUES) | (st.floats() | st.integers() | st.text()).map(json.dumps)
pairs = st.builds('"{}":{}'.format, st.sampled_from(["a", "b", "c", r"\u0061", ":"]), values)
objects = st.lists(pairs, max_size=3).map(lambda found: "{" + ",".join(found) + "}")
endings = st.sampled_from(["\n", "\n", "\n", "\r\n", "\r", "\n\n", "\n \n", ",", ""])
texts = st.lists(st.builds(str.__add__, objects, endings), max_size=4).map("".join)


def outcome(read, source):
    try:
        return repr(read(source))
    except ValueError as error:
        return str(error)


@seeded
@given(texts)
@example('{"a":1,"a":"\\u003a"}')
@example('{"a":1,"a":"\\u003A"}')
@example('{"a":\r1}')
@example('{"a":-9223372036854775809}')
@example('{"a":1},{"a":2}')
def test_a_block_of_json_lines_reads_as_the_json_module_reads_it(text):
    assert outcome(read_block, text.encode()) == outcome(json_lines.read_values, text)


@pytest.fixture
def small_blocks():
    with small_parts():
        yield


def text_cells(texts):
    parts = Parts(is_text=True)
    for start in range(0, len(texts), 2):
        parts.append(arrow.from_texts(["cut off", *texts[start : start + 2]])[1:])
    return Cells(parts)


def test_columns_and_lines_are_found_across_blocks(tmp_path, small_blocks):
    records = [{"id": f"é{n}", "a": n if n % 7 else "x", "b": {"c": [n]}} for n in range(30)]
    records[20] = {"late": 1.0, "id": 20}
    (path := tmp_path / "t.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    table = read_table(path, ["id", "late", "b.c.0"])
    path.unlink()
    assert (table.names, table.size, table.place(29)) == (["id", "a", "b", "late"], 30, "line 59")
    for name in table.names:
        assert repr(table.column(name).values) == repr([record.get(name) for record in records])
    assert table.column("b.c.0").values[19:22] == [19, None, 21]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b'{"id": 1, "id": 2}', 'line 31: The key "id" is given twice'),
        (b"7", "line 31 must be an object"),
        (b'{"id": "\xff"}', "line 31 is not UTF-8"),
    ],
)
def test_a_fault_in_a_late_block_names_its_line_in_the_file(tmp_path, small_blocks, line, problem):
    (path := tmp_path / "t.jsonl").write_bytes(b'{"id": 1}\n' * 30 + line)
    with pytest.raises(ScoringError, match=problem):
        read_table(path, ["id"])


def test_blocks_end_with_their_lines():
    found = list(spool.Blocks(io.BytesIO(b"a" * 30 + b"\r\n" + b"b" * 19 + b"\r\nc"), 20))
    assert found == [b"a" * 30 + b"\r\n", b"b" * 19 + b"\r\n", b"c"]


@pytest.mark.parametrize(
    "space", [c for c in map(chr, range(256)) if c.isspace() and c not in "\r\n"]
)
def test_a_lone_space_of_any_kind_is_trimmed_from_a_cell(tmp_path, space):
    (path := tmp_path / "t.csv").write_text(f"id,a\n1,x{space}\n", "utf-8")
    table = read_table(path, ["id", "a"])
    assert (table.column("a")[0], table.column("a", trim=False)[0]) == ("x", f"x{space}")


ids = st.lists(st.text("ab7é\0", min_size=1, max_size=3), max_size=40)


@seeded
@given(ids, ids)
def test_each_id_is_found_at_its_first_row_whatever_its_bucket(wanted, offered):
    with small_parts():
        found, unknown, *repeats = look_up(text_cells(wanted), text_cells(offered))
    assert found.tolist() == [offered.index(key) if key in offered else -1 for key in wanted]
    assert unknown.tolist() == sorted(map(offered.index, set(offered) - set(wanted)))
    for side, (rows, firsts) in zip((wanted, offered), repeats, strict=True):
        expected = {row: side.index(key) for row, key in enumerate(side) if key in side[:row]}
        assert dict(zip(rows.tolist(), firsts.tolist(), strict=True)) == expected


@seeded
@given(st.lists(st.integers(-2, 2), max_size=4))
@example([0, 1, 2])
@example([0, 0, 2])
def test_taking_rows_gives_their_values_and_none_for_a_negative_one(rows):
    texts = ["1", "2.5", "-3"]
    expected = [texts[row] if row >= 0 else None for row in rows]
    for cells in (Cells(texts), text_cells(texts)):
        taken = cells.take(np.array(rows, np.intp))
        assert taken.values == list(taken) == [taken[n] for n in range(len(rows))] == expected
        assert taken.first() == next(filter(None, expected), None)
        assert taken.among(["1", "-3", "7"]) == {"1", "-3"} & set(expected)
        distinct, codes = taken.distinct()
        assert distinct == list(dict.fromkeys(expected))
        assert [distinct[code] for code in codes] == expected
        assert taken.empty_or(["1"]).tolist() == [value in (None, "1") for value in expected]
        np.testing.assert_array_equal(taken.floats(), [float(v or "nan") for v in expected])


@pytest.mark.parametrize("size", [1, 7, 129, 1000, 20_001])
def test_rmse_has_every_digit_of_scikit_learns(tmp_path, size):
    truth, predicted = np.random.default_rng(size).lognormal(sigma=3, size=(2, size)).tolist()
    lines = map("{!r},{!r}\n".format, truth, predicted)
    (path := tmp_path / "t.csv").write_text("truth,prediction\n" + "".join(lines))
    score = ct.score(ct.Evaluator("rmse", truth_field="truth"), path)
    assert score.value == root_mean_squared_error(truth, predicted)


@pytest.mark.parametrize("classes", [2, 11, 127, 128, 300])
def test_metrics_of_counts_have_every_digit_of_scikit_learns(tmp_path, classes):
    truth, predicted = np.random.default_rng(classes).integers(classes, size=(2, 5000)) + 100
    lines = map("{},{}\n".format, truth, predicted)
    (path := tmp_path / "t.csv").write_text("truth,prediction\n" + "".join(lines))
    for average in ("micro", "macro", "weighted"):
        evaluator = ct.Evaluator("f1", truth_field="truth", parameters={"average": average})
        assert ct.score(evaluator, path).value == f1_score(truth, predicted, average=average)
    score = ct.score(ct.Evaluator("mcc", truth_field="truth"), path)
    assert score.value == matthews_corrcoef(truth, predicted)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("a,b\n1,x\n" + "\n" * 50 + "2,y\n", ["1", "2"]),
        ("a,b\n" + "1" * 30 + ",x\n\ufeff2,y\n", ["1" * 30, "\ufeff2"]),
        ("\ufeffA title, in é\n" * 3 + "a,b\n1,x\n", ["1"]),
        ('a,b\n1,x\n"' + "line\n" * 9 + 'end",y\n', ["1", "line\n" * 9 + "end"]),
    ],
)
def test_the_end_of_a_block_of_csv_changes_no_cell(tmp_path, small_blocks, text, cells):
    (path := tmp_path / "t.csv").write_text(text, "utf-8")
    assert read_table(path, ["a", "b"]).column("a").values == cells


def test_a_wrong_encoding_is_reported_before_an_earlier_fault(tmp_path, small_blocks):
    (path := tmp_path / "t.csv").write_bytes(b"\xef\xbb\xbfa,b\n1\n" + b"1,x\n" * 30 + b"\xff,x")
    with pytest.raises(ScoringError, match="line 33 is not UTF-8"):
        read_table(path, ["a", "b"])


def test_only_a_large_table_needs_the_temporary_folder(tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_text("id\n" + "1\n" * 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert read_table(path, ["id"]).size == 100
    with small_parts(), pytest.raises(CroissantTasksError, match="set TMPDIR"):
        read_table(path, ["id"])


def test_a_deeply_nested_value_of_a_large_table_is_read(tmp_path, small_blocks):
    (path := tmp_path / "t.jsonl").write_text(f'{{"a": {"[" * 700}{"]" * 700}}}\n' * 3)
    assert read_table(path, ["a"]).column("a").types == {list}


def test_accuracy_and_rmse_load_neither_pandas_nor_scikit_learn(tmp_path):
    (tmp_path / "t.csv").write_text("id,truth\n1,1\n2,0\n")
    (tmp_path / "p.jsonl").write_text('{"id": 2, "prediction": 0}\n{"id": 1, "prediction": 0}\n')
    code = (
        "import sys, croissant_tasks as ct; "
        "scores = ct.score(ct.Evaluator('accuracy', truth_field='truth'), 'p.jsonl', 't.csv', "
        "other_metrics=('rmse',)).scores; "
        "assert [score.value for score in scores] == [0.5, 0.5**0.5]; "
        "assert not {'pandas', 'sklearn'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
