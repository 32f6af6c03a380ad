import json
from unittest import mock

import pytest
from projects import LAB, cli, evaluation, ranking, reported

import croissant_tasks as ct
from croissant_tasks.catalog.index import lookups
from croissant_tasks.catalog.reports import folding

LM_EVAL = "https://w3id.org/croissant-tasks/imported/lm-eval/"


def solution(name, value, task, metric="accuracy", **setting):
    card = reported(name, value, metric, task, {"unit": "fraction"}, **setting).to_dict()
    return ct.Card.from_dict(card | {"isBasedOn": task})


@pytest.mark.parametrize(
    ("metrics", "declared", "headline"),
    [
        ("bleu ndcg ndcg", False, "ndcg"),
        ("ndcg ndcg recall", True, "recall"),
        ("accuracy accuracy main_score", True, "main_score"),
    ],
)
def test_the_headline_comes_first_and_the_rest_is_folded(catalog, metrics, declared, headline):
    cards = [reported(f"m{n}", 0.5, metric) for n, metric in enumerate(metrics.split())]
    task = evaluation()
    task["@graph"] = task["@graph"][:1]
    catalog.add(cards + [ct.Card.from_dict(task)] * declared)
    whole = catalog.leaderboard(LAB + "spam", reported=True)
    assert (len(whole), whole[0].metric, whole.folded) == (2, headline, None)
    folded = catalog.leaderboard(LAB + "spam", reported=True, fold=True)
    assert folded == whole[:1]
    assert f"1 other metric ({whole[1].metric}; choose with --metric)" in folded.folded


def test_a_verified_evaluators_metric_outranks_the_rest(catalog, project, tmp_path):
    ct.reproduce(project.frozen(), tmp_path / "run", catalog=catalog.folder)
    catalog.add(reported("other", 0.5, "main_score", "sizes"))
    boards = catalog.leaderboard(LAB + "sizes", reported=True, fold=True)
    assert [board.metric for board in boards] == ["accuracy"]


def test_a_long_tail_is_folded_in_text_only(catalog, tmp_path):
    rows = [f"m{n},t,accuracy,0.{n + 10},en" for n in range(23)]
    rows += [f"m,t,accuracy,0.5,s{n}" for n in range(14)] + ["m,t,f1,0.5,en"]
    (table := tmp_path / "t.csv").write_text("\n".join(["model,task,metric,value,subset", *rows]))
    cli("import", table, "--from", "csv", "--catalog", catalog.folder)

    def shown(*options):
        asked = ("t", "--reported", "--catalog", catalog.folder, *options)
        return cli("catalog", "leaderboard", *asked).stdout

    text = shown()
    assert text.count("t: accuracy") == 12
    assert "Folded: 3 more entries." in text
    assert text.splitlines()[-1].startswith("Folded: 3 more boards (choose with --subset")
    assert "Folded" not in shown("--all")
    assert len(json.loads(shown("--format", "json"))["boards"]) == 16
    assert shown("--subset", "s9").count("t: accuracy") == 1
    assert "more entries" not in shown("--top", "22")


def test_what_is_folded_is_not_read(catalog):
    catalog.add([reported("m", 0.5, task=f"t{n:02}") for n in range(14)])
    with mock.patch.object(lookups, "scores_of", wraps=lookups.scores_of) as read:
        boards = catalog.leaderboard(reported=True, fold=True)
    assert {task for call in read.call_args_list for task in call.args[1]} == {
        b.task for b in boards
    }
    assert all(len(call.args[2]) == 1 for call in read.call_args_list)
    assert "more tasks" in boards.folded


def test_a_benchmarks_tasks_share_a_page_and_a_board_only_by_their_setting(catalog):
    meta = ct.Catalog().leaderboard("arc-challenge", reported=True)[1]
    same = {"harness": meta.setting["evaluator"], "protocol": {"shots": 25}}
    ours = {"harness": "lm-eval", "protocol": {"shots": 25}}
    catalog.add(
        [
            solution("twin", 0.99, LM_EVAL + "arc_challenge_llama", **same),
            solution("plain", 0.4, LM_EVAL + "arc_challenge", "acc_norm", **ours),
            solution("plain", 0.3, LM_EVAL + "arc_challenge", **ours),
            solution("chat", 0.5, LM_EVAL + "arc_challenge_chat", "acc_norm", **ours),
        ]
    )
    boards = catalog.leaderboard("ARC-Challenge", reported=True, fold=True)
    assert [len(board.entries) for board in boards] == [5, 4, 1, 1]
    assert ranking(boards[0])[0] == (1, "twin", 0.99)
    assert boards[2].title == "lm-eval/arc_challenge: acc_norm (fraction)"
    assert boards[2].apart.startswith(
        "the metric is acc_norm here and accuracy there; evaluator is"
    )
    own, chat = catalog.leaderboard("ARC-Challenge", reported=True, metric="acc_norm")
    assert chat.apart.startswith("the task is lm-eval/arc_challenge_chat here")
    assert catalog.leaderboard(LM_EVAL + "arc_challenge", reported=True)[0] == own


def test_only_a_large_tasks_fullest_subsets_are_read(catalog, monkeypatch):
    monkeypatch.setattr(folding, "_MANY_SCORES", 2)
    monkeypatch.setattr(folding, "_BOARDS", 2)
    pairs = [("a", "en-de"), ("b", "en-de"), ("a", "de-en"), ("a", "en"), ("a", "fr")]
    catalog.add([reported(name, 0.5, recordSet=subset) for name, subset in pairs])
    boards = catalog.leaderboard(LAB + "spam", reported=True, fold=True)
    assert boards == catalog.leaderboard(LAB + "spam", reported=True)[:2]
    assert boards.folded.startswith("Folded: 2 more subsets (en, fr; choose with --subset).")
    (board,) = catalog.leaderboard(LAB + "spam", reported=True, fold=True, subset="en")
    assert board.setting == {"subset": "en"}


def test_a_score_tables_subsets_are_found_too(catalog, tmp_path, monkeypatch):
    monkeypatch.setattr(folding, "_MANY_SCORES", 2)
    monkeypatch.setattr("croissant_tasks.formats.imports.scratch.MAX_IN_CARDS", 2)
    rows = [f"m{n % 2},t,accuracy,0.{n + 1000},s{n // 2}" for n in range(1, 60)]
    (table := tmp_path / "t.csv").write_text("\n".join(["model,task,metric,value,subset", *rows]))
    cli("import", table, "--from", "csv", "--catalog", catalog.folder)
    assert json.loads((catalog.folder / "ct-catalog.json").read_text())["formatVersion"] == 2
    (board,) = catalog.leaderboard("t", reported=True, subset="s21")
    assert ranking(board) == [(1, "m1", 0.1043), (2, "m0", 0.1042)]
    boards = catalog.leaderboard("t", reported=True, fold=True)
    assert [len(board.entries) for board in boards] == [2] * 12
    assert "18 more subsets" in boards.folded
