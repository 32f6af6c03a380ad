import hashlib
import io
import tarfile
import zipfile

import pytest
from projects import dataset, edit

import croissant_tasks as ct
from croissant_tasks.datasets.dataset import Dataset


def values(path):
    return [list(row.values()) for row in Dataset(ct.load_card(path).root).records("items")]


def saved_as(path, format):
    return edit(path, lambda data: data["distribution"][0].update(encodingFormat=format))


@pytest.mark.parametrize(
    ("rows", "kind", "expected"),
    [
        ("x\nyes\nno\nF\nTRUE\n", "Boolean", [True, False, False, True]),
        ("x\n1234567890123456789\nNA\n2.0\n", "Integer", [1234567890123456789, None, 2]),
        ("x\n20240131\n", "Date", ["2024-01-31T00:00:00"]),
        ("\ufeffx,y\r\n007,1,\r\nNA,2,\r\n", "Text", ["007", "NA"]),
        ("x\n0.1\n2.2250738585072014e-308\n", "Float", [0.1, 2.2250738585072014e-308]),
    ],
)
def test_a_cell_is_read_as_its_fields_type(tmp_path, rows, kind, expected):
    assert values(dataset(tmp_path, rows, {"x": kind})) == [[value] for value in expected]


@pytest.mark.parametrize(
    ("cell", "kind"), [("2.7", "Integer"), ("maybe", "Boolean"), ("01/02/2024", "Date")]
)
def test_a_cell_that_does_not_fit_is_refused(tmp_path, cell, kind):
    with pytest.raises(
        ct.InputError, match=f'"x" is "{cell}" in record 2, which is not a valid {kind}'
    ):
        values(dataset(tmp_path, f"x\nNA\n{cell}\n", {"x": kind}))


def test_json_lines_and_lines_of_text_stay_as_written(tmp_path):
    path = dataset(tmp_path, '{"x": 7}\n{"x": null}\n', {"x": "Text"})
    assert values(saved_as(path, "application/jsonlines")) == [["7"], [None]]
    path = saved_as(dataset(tmp_path, "Hello, world\n007\n", {"x": "Text"}), "text/plain")
    edit(
        path,
        lambda d: d["recordSet"][0]["field"][0]["source"].update(extract={"fileProperty": "lines"}),
    )
    assert values(path) == [["Hello, world"], ["007"]]


def packed(folder, content, format):
    path = dataset(folder, "", {"x": "Text"})
    (folder / "pack").write_bytes(content)
    archive = {
        "@type": "cr:FileObject",
        "@id": "pack",
        "contentUrl": "pack",
        "encodingFormat": format,
    }

    def change(data):
        data["distribution"][0]["containedIn"] = {"@id": "pack"}
        del data["distribution"][0]["sha256"]
        data["distribution"].append(archive | {"sha256": hashlib.sha256(content).hexdigest()})

    return edit(path, change)


def test_archives_of_one_name_keep_their_own_records(tmp_path):
    for name in "ab":
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("data.csv", f"x\n{name}\n")
        assert values(packed(tmp_path / name, content.getvalue(), "application/zip")) == [[name]]


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo(str(tmp_path / "escaped")))
    with pytest.raises(ct.InputError, match="leads out"):
        values(packed(tmp_path, content.getvalue(), "application/x-tar"))
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("x,y\n1,2\n3\n", "data.csv: line 3 has 1 cell,"),
        ("x,y\n1,cat, tabby\n", "data.csv: line 2 has 3 cells"),
        ('x,y\n1,"a" b\n', "data.csv: line 2 has a stray"),
        ("x,x\n1,2\n", 'two columns are named "x"'),
        ("X;y\n1;2\n", 'data.csv: there is no column "x". It has "X;y"'),
    ],
)
def test_a_damaged_table_is_refused_with_its_cause(tmp_path, rows, cause):
    with pytest.raises(ct.InputError, match=cause):
        values(dataset(tmp_path, rows, {"x": "Text"}))


def test_a_tsvs_bare_quotes_are_text_and_empty_rows_are_no_records(tmp_path):
    path = dataset(
        tmp_path, 'x\ty\n"Great film\t1\n"So" so\t0\n\t\n', {"x": "Text", "y": "Integer"}
    )
    assert values(saved_as(path, "text/tab-separated-values")) == [
        ['"Great film', 1],
        ['"So" so', 0],
    ]


def test_a_description_is_read_again_when_it_changes_or_moves(tmp_path):
    path = dataset(tmp_path / "here", "x\n7\n", {"x": "Text"})
    assert values(path) == [["7"]]
    edit(path, lambda data: data["recordSet"][0]["field"][0].update(dataType="sc:Integer"))
    assert values(path) == [[7]]
    assert values(path.parent.rename(tmp_path / "there") / path.name) == [[7]]
