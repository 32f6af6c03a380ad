"""CSV files with no header, another separator, or a title."""

import pytest

import croissant_tasks as ct


def read(data, text, parameters, *columns):
    data.file("a.csv", text, encodingFormat=f"text/csv; {parameters}")
    fields = [data.field(f"f{at}", extract=column) for at, column in enumerate(columns)]
    return [list(record.values()) for record in data.read(*fields)]


def test_without_a_header_columns_are_numbered_and_the_first_line_is_a_record(data):
    text = '\ufeffa, a,"x,y"\r\n\r\nb,,007\r\n'
    assert read(data, text, "header=absent", "0", "1", "2") == [
        ["a", " a", "x,y"],
        ["b", None, "007"],
    ]


def test_a_title_is_skipped_and_another_separator_is_used(data):
    text = 'My "table\n\nx;y\n1,5;b\n'
    assert read(data, text, 'delimiter=";"; skipRows=2', "x", "y") == [["1,5", "b"]]


@pytest.mark.parametrize(
    ("text", "parameters", "cause"),
    [
        ("a,b\nc\n", "header=absent", "line 2 has 1 cell, and the first row has 2"),
        ("title\n0,1\nc\n", "skipRows=1", "line 3 has 1 cell,"),
        ("0,1\n", "header=no", "present or absent"),
        ("0,1\n", "delimiter=;", 'delimiter=";"'),
        ("0,1\n", "skipRows=-1", "a number of lines"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(data, text, parameters, cause):
    with pytest.raises(ct.InputError, match=cause):
        read(data, text, parameters, "0")
