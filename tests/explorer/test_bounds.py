"""What the site leaves out of a large catalog, and how it keeps long names readable."""

import pytest
from projects import reported
from quizzes import ranked_catalog

from croissant_tasks.catalog.catalog import reading
from croissant_tasks.explorer.context import templates
from croissant_tasks.explorer.pages import Pages
from croissant_tasks.explorer.sitemap import page_name


def test_a_run_is_tested_only_against_its_next_rivals(tmp_path, monkeypatch):
    monkeypatch.setattr("croissant_tasks.explorer.sections.compare._MOST_RIVALS", 2)
    catalog = ranked_catalog(tmp_path)
    (board,) = catalog.leaderboard("quiz", metric="accuracy")
    names = [page_name(entry.runs[0]) for entry in board.entries]
    with reading(catalog.folder) as snapshot:
        tests = Pages(snapshot, None, False).content(f"compare/{names[-1]}.js").decode()
    assert [name in tests for name in names] == [False, True, True, False]


def test_a_benchmark_with_too_many_scores_has_no_headline(catalog, monkeypatch):
    monkeypatch.setattr("croissant_tasks.catalog.reports.system_pieces._MOST_QUOTED", 1)
    catalog.add([reported("m", 0.125), reported("m", 0.25, "f1"), reported("m", 0.75, task="ham")])
    with reading(catalog.folder) as snapshot:
        page = Pages(snapshot, None, False).content(f"systems/{page_name('m')}.html").decode()
    assert ("Too many for one headline" in page, "0.75" in page, "0.125" in page) == (1, 1, 0)


@pytest.mark.parametrize(
    ("name", "markup"),
    [
        ("MassiveIntentClassification", "Massive<wbr>Intent<wbr>Classification"),
        ("tracking_<b>_three_objects", "tracking_&lt;b&gt;_<wbr>three_<wbr>objects"),
        ("HellaSwag, as lm_eval has it", "HellaSwag, as lm_eval has it"),
    ],
)
def test_a_long_name_may_wrap_between_its_words(name, markup):
    assert templates().from_string("{{ name | breakable }}").render(name=name) == markup
