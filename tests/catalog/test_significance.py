"""A board marks which entries are significantly behind the best, wherever it is read."""

import pytest
from projects import cli
from quizzes import ranked_catalog
from scipy import stats


@pytest.fixture(scope="module")
def ranked(tmp_path_factory, own_cache):
    return ranked_catalog(tmp_path_factory.mktemp("ranked"))


def test_every_pair_counts_in_the_correction_and_a_claim_is_not_marked(ranked):
    accuracy, error = ranked.leaderboard("quiz", reported=True)
    marks = [(entry.system, entry.behind_best) for entry in accuracy.entries]
    assert marks == [("claim", None), ("A", False), ("B", False), ("C", False), ("D", True)]
    # By itself, C would be significantly behind.
    alone = [stats.binomtest(0, lost).pvalue for lost in (2, 6, 16)]
    assert alone[1] < 0.05
    expected = [1, alone[1] * 5, alone[2] * 6]
    assert [entry.adjusted_p for entry in accuracy.entries[2:]] == pytest.approx(expected)
    assert [entry.behind_best for entry in error.entries] == [False, False, False, True]
    assert ranked.leaderboard("quiz", reported=True, top=4)[0].entries == accuracy.entries[:4]


def test_a_board_is_tested_once_and_shows_its_marks(ranked, tmp_path, monkeypatch):
    boards = ranked.leaderboard("quiz")
    with monkeypatch.context() as patch:
        patch.setattr("croissant_tasks.runs.pairing.Pair.test", None)
        assert ranked.leaderboard("quiz") == boards
    text = cli("catalog", "leaderboard", "quiz", "--all", "--catalog", ranked.folder).stdout
    assert text.count("not significantly behind") == 4 and "for all 6 pairs" in text
    cli("site", "--catalog", ranked.folder, "--out", tmp_path / "site")
    (page,) = (tmp_path / "site/tasks").glob("quiz*.html")
    assert page.read_text().count("not significantly behind") == 2
