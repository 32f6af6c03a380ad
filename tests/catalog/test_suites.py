import json

import pytest
from outside import SHARED, needs
from projects import LAB, cli, ranking, reported

import croissant_tasks as ct

PERCENT, FRACTION = {"unit": "percent"}, {"unit": "fraction"}
BOTH = [LAB + "a", LAB + "b"]


def suite(*members, **stated):
    members = [LAB + m if isinstance(m, str) else m | {"task": LAB + m["task"]} for m in members]
    card = {"@id": LAB + "both", "@type": "TaskSuite", "name": "Both", "averages": members}
    return ct.Card.from_dict(card | stated)


def scored(name, a=None, b=None, result=FRACTION, **setting):
    values = {"a": a, "b": b}
    return [reported(name, v, task=t, result=result, **setting) for t, v in values.items() if v]


def boards(catalog, *cards, **options):
    catalog.add(cards)
    return catalog.leaderboard("both", reported=True, **options)


def test_only_systems_with_every_task_are_ranked(catalog):
    cards = [*scored("even", 0.5, 0.7), *scored("high", 90, 40, PERCENT), *scored("half", a=1.0)]
    (board,) = boards(catalog, suite("a", "b"), *cards)
    assert ranking(board) == [(1, "high", 0.65), (2, "even", 0.6), (None, "half", None)]
    assert (board.members, board.entries[0].subtasks) == (("a", "b"), {"a": 0.9, "b": 0.4})
    assert board.entries[2].lacks == ("b",)
    text = cli("catalog", "leaderboard", "both", "--reported", "--catalog", catalog.folder).stdout
    assert "half        lacks 1 of 2: b" in text
    assert catalog.leaderboard("both") == ()


def test_a_member_fixes_its_score_and_its_weight(catalog):
    a = {"task": "a", "metric": "f1", "split": "dev", "protocol": {"num_fewshot": 5}, "count": 3}
    b = {"task": "b", "recordSet": "en", "count": 1}
    card = suite(a, b, metric="accuracy", split="test", aggregation="weighted")
    five = {"split": "dev", "protocol": {"shots": 5}}
    (board,) = boards(
        catalog,
        card,
        reported("m", 0.8, "f1", "a", **five),
        reported("m", 0.1, "accuracy", "a", **five),
        reported("m", 0.1, "f1", "a", split="dev", protocol={"shots": 0}),
        reported("m", 0.4, task="b", recordSet="en", split="test"),
        reported("m", 0.1, task="b", recordSet="en", split="dev"),
        reported("m", 0.1, task="b", recordSet="de", split="test"),
    )
    assert ranking(board) == [(1, "m", pytest.approx(0.7))]
    assert board.setting == {"shots": "varies by task", "split": "varies by task"}
    assert "different metrics: f1, accuracy" in board.notes[0]


def test_each_setting_has_its_own_average(catalog):
    zero, five = ({"protocol": {"shots": shots}} for shots in (0, 5))
    cards = [*scored("m", 0.25, 0.75, **zero), *scored("m", 0.5, 1.0, **five)]
    cards += [*scored("n", 0.5, 0.5, **five), *scored("mixed", a=1.0, **five)]
    cards += scored("mixed", b=1.0, **zero)
    first, *others = boards(catalog, suite("a", "b"), *cards)
    assert (first.setting, ranking(first)) == ({"shots": "5"}, [(1, "m", 0.75), (2, "n", 0.5)])
    assert [(board.setting["shots"], *ranking(board), board.apart) for board in others] == [
        ("0", (1, "m", 0.5), "on 2 of 2 tasks. For a, shots is 0 here and 5 there"),
        ("varies by task", (1, "mixed", 1), "on 1 of 2 tasks. For b, shots is 0 here and 5 there"),
    ]


@pytest.mark.parametrize(
    ("other", "why"),
    [
        (scored("m", b=0.5, result={"unit": "seconds"}), "seconds for others"),
        (scored("m", b=0.5, result={}), "no unit for others"),
        (scored("m", b=0.5, result=FRACTION | {"lowerIsBetter": True}), "lower is better for b"),
        ([*scored("m", b=0.5, split="dev"), *scored("m", b=0.5, split="test")], "differ in split"),
    ],
)
def test_unlike_scores_have_no_average(catalog, other, why):
    (board,) = boards(catalog, suite("a", "b"), *scored("m", a=0.5), *other)
    assert ranking(board) == [(None, "m", None)]
    assert why in board.entries[0].text


def test_of_several_scores_the_newest_counts_and_then_the_worst(catalog):
    cards = scored("m", a=0.25, dateCreated="2023-01-01") + scored("m", b=0.75) + scored("m", b=0.5)
    cards += scored("m", a=1.0, dateCreated="2024-01-01")
    cards += scored("seeded", 0.25, 0.5, seed=1) + scored("seeded", a=0.75, seed=2)
    (board,) = boards(catalog, suite("a", "b"), *cards)
    assert ranking(board) == [(1, "m", 0.75), (2, "seeded", 0.5)]
    assert board.notes[1].endswith("then the worst: m on a, m on b.")


def test_revisions_are_joined_only_when_asked_and_versions_are_noted(catalog):
    cards = scored("m @ one", a=0.5) + scored("m @ two", b=1.0, datasetVersion="2")
    (board,) = boards(catalog, suite("a", "b"), *cards, *scored("n", 0.25, 0.25))
    assert [entry.rank for entry in board.entries] == [1, None, None]
    assert "spread over revisions" in board.notes[-1]
    text = cli("catalog", "leaderboard", "both", "--reported", "--catalog", catalog.folder).stdout
    assert "spread over revisions: m.\nPass --join-revisions" in text
    (board,) = catalog.leaderboard("both", reported=True, join_revisions=True)
    assert ranking(board) == [(1, "m", 0.75), (2, "n", 0.25)]
    assert board.notes[1:] == (
        "The entries differ in the dataset's version for b.",
        "The scores of several revisions were joined for m.",
    )


def test_verified_runs_are_averaged(catalog, project, tmp_path):
    ct.reproduce(project.frozen(), tmp_path / "run", catalog=catalog.folder)
    catalog.add(suite("sizes"))
    ((entry,),) = (board.entries for board in catalog.leaderboard("both"))
    assert (entry.value, entry.status, entry.executed) == (0.75, "verified", True)


@pytest.mark.parametrize(
    ("card", "message"),
    [
        (suite(), "needs the tasks"),
        (suite("a", aggregation="pooled"), "no records to pool"),
        (suite("a", {"task": "b", "count": 2}, aggregation="weighted"), 'needs a "count"'),
        (suite({"task": "a", "recordSet": ["en", "de"]}), "takes one value"),
        (suite({"task": "a", "splitt": "dev"}), "split"),
        (suite(averages=[{"split": "dev"}]), "must be a task's id"),
    ],
)
def test_a_suite_that_is_unclear_is_refused(catalog, card, message):
    with pytest.raises(ct.CroissantTasksError, match=message):
        catalog.add(card)


def test_mmlus_subjects_add_up_to_lm_evals_own_score(catalog):
    path = SHARED / "formats/lm-eval-results/new-mmlu-groups.json"
    needs(path.is_file(), "the outside test files")
    cli("import", path, "--from", "lm-eval-results", "--catalog", catalog.folder)
    (board,) = catalog.leaderboard("mmlu-subjects", reported=True)
    own = json.loads(path.read_text())["results"]["mmlu"]["acc,none"]
    assert board.entries[0].value == pytest.approx(own, rel=1e-12)


def test_the_older_names_of_mmlus_subjects_have_a_plain_mean(catalog):
    path = SHARED / "formats/lm-eval-results/old-pythia-70m-5shot.json"
    needs(path.is_file(), "the outside test files")
    ct.import_files(path, "lm-eval-results", catalog=catalog.folder)
    (board,) = catalog.leaderboard("mmlu-by-subject", reported=True)
    results = json.loads(path.read_text())["results"]
    own = [found["acc"] for task, found in results.items() if task.startswith("hendrycksTest")]
    assert board.entries[0].value == pytest.approx(sum(own) / 57, rel=1e-12)


def test_mteb_english_names_both_of_its_suites(catalog, tmp_path):
    scores = {"test": [{"main_score": 0.5, "hf_subset": "default"}]}
    result = {"task_name": "ArguAna", "dataset_revision": "a", "scores": scores}
    (path := tmp_path / "ArguAna.json").write_text(json.dumps(result))
    ct.import_files(path, "mteb", system="m", catalog=catalog.folder)
    boards = catalog.leaderboard("MTEB English", reported=True)
    assert [board.entries[0].text[:14] for board in boards] == ["lacks 55 of 56", "lacks 40 of 41"]


def test_the_explorer_shows_a_suite_and_a_benchmarks_other_tasks(catalog, tmp_path):
    catalog.add([suite("a", "b"), *scored("even", 0.5, 0.75), *scored("half", a=1.0)])
    catalog.add(ct.Card.from_dict({"@type": "BenchmarkIdentity", "name": "AB", "sameAs": BOTH}))
    site = ct.write_site(tmp_path / "site", catalog=catalog.folder, bundled=False).folder
    pages = {name: next(site.glob(f"tasks/{name}-*.html")).read_text() for name in ("both", "b")}
    assert "<b>62.5%</b>" in pages["both"]
    assert ">lacks 1 of 2<" in pages["both"] and ">missing b<" in pages["both"]
    assert ">half<" in pages["b"]
