import io
import subprocess
import sys

import pytest

from croissant_tasks.tables.delimited import LenientText, read_strict


def test_strict_reading_keeps_spaces():
    assert read_strict(io.StringIO("a, b\n 1,2 \n\n"), ",") == (["a", " b"], [[" 1", "2 "]])


def test_lenient_reading_finds_the_header_and_trims_cells():
    text = LenientText('My results\na; b\n\n"x;y"; 2 \n;\n', ["a", "b"])
    assert (text.columns(), text.line_of(0)) == ((["a", "b"], [["x;y"], ["2"]]), 4)


def test_an_unclosed_quote_is_reported_at_the_line_where_it_opens():
    with pytest.raises(ValueError, match="line 2 has a stray or unclosed quote"):
        read_strict(io.StringIO('a,b\n1,"2\n3,4\n'), ",")


def test_splitting_text_loads_no_heavy_library():
    code = (
        "import sys; from croissant_tasks.tables import delimited, json_lines; "
        "assert not {'pyarrow', 'pandas', 'numpy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
