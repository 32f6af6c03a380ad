import io
import subprocess
import sys

import pytest
from projects import write

from croissant_tasks import ScoringError
from croissant_tasks.tables.delimited import read_strict
from croissant_tasks.tables.reader import read_table


def strict(text, separator=","):
    return read_strict(io.StringIO(text, newline=""), separator)


def test_strict_reading_keeps_spaces():
    assert strict("a,b\n 1, 2 \n\n") == (["a", "b"], [[" 1", " 2 "]])


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a, b\n1, test\n2,train\n3, \n", [["1", "test"], ["2", "train"], ["3", ""]]),
        ('"a", "b"\r"x, y", " say ""hi"", \nyou"\r', [["x, y", ' say "hi", \nyou']]),
        ("a, b\n 1,     indented\n", [[" 1", "    indented"]]),
        ('a, b\n5" nail, x\n6" nail, y\n', [['5" nail', "x"], ['6" nail', "y"]]),
        ("a,    b\n100,  x\n", [["100", "x"]]),
    ],
)
def test_a_space_after_each_separator_is_no_part_of_the_cell(text, rows):
    assert strict(text) == (["a", "b"], rows)


def test_a_tsv_whose_quotes_may_hide_rows_is_refused(tmp_path):
    text = 'a\tb\n1\t"Stop\n2\tplease\n3\tnow"\n4\tyes\n'
    with pytest.raises(ValueError, match="line 2 opens a quote"):
        strict(text, "\t")
    with pytest.raises(ScoringError, match=r"t\.tsv: line 2 opens a quote"):
        read_table(write(tmp_path / "t.tsv", text), ["a"])


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,    x = 1 \n",
        'a,b\n1, "    x = 1 "\n\n,\n',
        "a, b\n1,     x = 1 \n",
        "Title\na\tb\n1\t    x = 1 \n",
    ],
)
def test_a_cell_can_be_read_with_its_spaces(tmp_path, text):
    table = read_table(write(tmp_path / "t.csv", text), ["a", "b"])
    assert table.column("b").values == ["x = 1"]
    assert table.column("b", trim=False).values == ["    x = 1 "]


@pytest.mark.parametrize("cell", ["two\nlines", "def f():\n\treturn 1"])
def test_a_tsv_cell_may_hold_several_lines(tmp_path, cell):
    text = f'a\tb\n1\t"{cell}"\n'
    assert strict(text, "\t")[1] == [["1", cell]]
    assert read_table(write(tmp_path / "t.tsv", text), ["a"]).column("b").values == [cell]


def test_lenient_reading_finds_the_header_and_trims_cells(tmp_path):
    table = read_table(write(tmp_path / "t.csv", 'My results\na; b\n\n"x;y"; 2 \n;\n'), ["a", "b"])
    assert {name: table.column(name).values for name in table.names} == {"a": ["x;y"], "b": ["2"]}
    assert table.place(0) == "line 4"


def test_an_unclosed_quote_is_reported_at_the_line_where_it_opens():
    with pytest.raises(ValueError, match="line 2 has a stray or unclosed quote"):
        read_strict(io.StringIO('a,b\n1,"2\n3,4\n'), ",")


def test_splitting_text_loads_no_heavy_library():
    code = (
        "import sys; from croissant_tasks.tables import delimited, json_lines; "
        "assert not {'pyarrow', 'pandas', 'numpy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
