"""Outputs that were made elsewhere are ranked and marked, and never count as a reproduction."""

import json
import zipfile

import pytest
from inspect_logs import saved, small_log
from lm_eval_logs import Log, pick
from projects import cli, ranking
from quizzes import Quiz, claim
from scipy.stats import sem

import croissant_tasks as ct
from croissant_tasks.agents.implement.prose import scrub
from croissant_tasks.catalog.index.replays import without_reference
from croissant_tasks.runs.record import own_contract

SEVERAL = {
    "groupField": "level",
    "otherMetrics": [{"metric": "mae", "name": "miss", "unit": "points"}],
}
# The pinned outputs get 30 of 4000: all 10 easy records, and 20 of 30 hard ones. Ten are off by 2.
CLAIMS = [
    claim(75, unit="percent"),
    claim(1, subtask="easy", unit="fraction"),
    claim(81.3, subtask="hard", unit="percent"),
    claim(0.5, metric="miss", unit="points"),
]


def pinned(folder, references, **terms):
    quiz = Quiz(folder / "quiz")
    quiz.outputs(range(30))
    pins = [{"source": "outputs.jsonl"}]
    quiz.accepting(evaluator=SEVERAL, outputs=pins, referenceScore=references, **terms)
    return quiz


@pytest.fixture(scope="module")
def held(tmp_path_factory, own_cache):
    folder = tmp_path_factory.mktemp("replayed")
    quiz, catalog = pinned(folder, CLAIMS), ct.Catalog(folder / "catalog")
    runs = [quiz.replayed(), quiz.replayed(range(36), "Rival"), quiz.replayed(range(4), "Rival")]
    catalog.add([quiz.folder / "quiz.jsonld", quiz.path, *runs])
    return catalog, runs


def test_each_metric_has_its_board_with_its_direction_and_subtasks(held):
    accuracy, miss = held[0].leaderboard("quiz")
    assert ranking(accuracy) == [(1, "Rival", 0.9), (2, "claim", 0.75), (3, "Rival", 0.1)]
    assert ranking(miss) == [(1, "Rival", 0.2), (2, "claim", 0.5), (3, "Rival", 1.8)]
    assert (accuracy.lower_is_better, miss.lower_is_better, miss.metric) == (False, True, "miss")
    assert accuracy.entries[1].subtasks == pytest.approx({"easy": 1, "hard": 2 / 3})


def test_a_replayed_log_has_the_standard_error_that_its_harness_prints(catalog, tmp_path):
    """Both harnesses take that of the records' mean, with n - 1. A "P" is worth half."""
    grades = small_log([("1", "1", "1", grade) for grade in "CPPI"], scorer="own")
    grades["results"]["scores"][0]["metrics"]["accuracy"]["value"] = 0.5
    for log in (Log(tmp_path / "log", pick=pick()).save(), saved(grades, tmp_path)):
        assert ct.replay(log, tmp_path / "out", catalog=catalog.folder).passed
    errors = {board.metric: board.entries[0].uncertainty for board in catalog.leaderboard()}
    by_record = {"acc": [1, 0, 0], "acc_norm": [1, 1, 0], "accuracy": [1, 0.5, 0.5, 0]}
    assert errors == pytest.approx({name: sem(values) for name, values in by_record.items()})


def test_a_reader_sees_that_nothing_was_executed(held, tmp_path):
    entries = held[0].leaderboard()[0].to_dict()["entries"]
    assert [(e["status"], e["executed"]) for e in entries[:2]] == [
        ("replayed", False),
        ("differs", False),
    ]
    text = cli("catalog", "leaderboard", "quiz", "--catalog", held[0].folder).stdout
    assert all(words in text for words in ("differs (replayed)", "Nothing was executed", "0.6667"))
    statuses = {row["status"] for row in held[0].query("verified-scores").rows}
    assert statuses == {"replayed", "differs (replayed)"}
    counts = held[0].export(tmp_path / "release", to="nquads").counts
    assert (counts["replayedScores"], "verifiedScores" in counts) == (6, False)
    assert ct.Catalog(tmp_path / "release").verify().passed


def test_each_reference_is_a_claim_and_only_the_one_that_fails_is_disputed(held):
    claims = {s.metric: s for s in held[0].scores("quiz") if not s.verified}
    assert (claims["accuracy"].value, claims["miss"].value) == (75, 0.5)
    assert claims["accuracy"].subtasks == {"easy": 100, "hard": 81.3}
    (row,) = held[0].query("disputed-claims").rows
    assert (row["metric"], row["subtask"], float(row["claimed"])) == ("accuracy", "hard", 0.813)
    (conflict,) = (found for found in held[0].conflicts() if found.kind == "claim")
    assert conflict.message.endswith("claims on hard.")
    assert len(held[0].query("scores-by-subtask", {"task": "quiz"}).rows) == 3 * 2 * 2 + 2
    assert held[0].standing("claim").status == "disputed"
    waiting = [row["contract"] for row in held[0].query("unreproduced-claims").rows]
    assert len(waiting) == len(set(waiting)) > 1


def test_the_explorer_marks_replays_and_shows_subtasks(held, tmp_path):
    cli("site", "--catalog", held[0].folder, "--out", tmp_path / "site")
    (task,) = (tmp_path / "site/tasks").glob("quiz*.html")
    assert 'replayed</span> <span class="pill differs">differs<' in task.read_text()
    assert "--solution" not in task.read_text()
    pages = [page.read_text() for page in tmp_path.glob("site/runs/*.html")]
    assert ["Nothing was executed" in page and ">hard</th>" in page for page in pages] == [True] * 3


def test_no_replay_is_said_to_have_read_the_labels(held, tmp_path):
    catalog = held[0]
    run = next((catalog.folder / "runs").iterdir())
    assert own_contract(run).labels_note
    site = ct.write_site(tmp_path / "site", catalog=catalog, bundled=False).folder
    shown = [page.read_text() for page in site.glob("*/*.html")]
    shown += [cli("verify", run).output]
    shown += [cli("catalog", "leaderboard", "--catalog", catalog.folder).output]
    assert [text for text in shown if "read the labels" in text or "not held out" in text] == []


def test_a_replay_can_be_exported_submitted_and_audited(held, tmp_path):
    run = held[1][1]
    exported = ct.export_scores(run, to="csv", catalog=held[0].folder)
    assert all(word in "".join(exported.files.values()) for word in ("accuracy", "miss", "0.9"))
    assert "subtasks" in exported.notes[0]
    assert ct.submit(run, tmp_path / "run.zip").verdict.verdict == "replayed"
    audit = ct.audit(run)
    assert (audit.findings, "made elsewhere" in audit.trail[-1]) == ((), True)
    with zipfile.ZipFile(ct.export_run(run, tmp_path / "crate.zip", to="ro-crate")) as crate:
        graph = json.loads(crate.read("ro-crate-metadata.json"))["@graph"]
    (action,) = (entity for entity in graph if entity["@type"] == "CreateAction")
    assert action["result"] == [{"@id": "run.jsonld"}]


def test_a_strangers_outputs_do_not_dispute_and_no_replay_reproduces(tmp_path, catalog):
    quiz = pinned(tmp_path, [claim(100, subtask="easy", unit="percent")])
    runs = [quiz.replayed(), quiz.replayed(range(30), off=3), quiz.replayed(range(5))]
    assert ct.verify(runs[2]).verdict == "differs"
    catalog.add([quiz.path, *runs])
    standing = catalog.standing("claim")
    assert (standing.status, standing.implementations, len(standing.replayed)) == ("replayed", 0, 3)
    assert "not those that the contract pins" in standing.notes[0]
    assert not catalog.query("disputed-claims").rows
    board = catalog.leaderboard("claim", reported=True)[0]
    assert [entry.status for entry in board.entries] == ["replayed"] * 3 + ["reported"]
    assert (board.entries[-1].value, board.entries[-1].subtasks) == (None, {"easy": 1})
    assert "easy" in "".join(ct.export_scores(quiz.path, to="csv").files.values())


def test_no_reference_of_several_leaks_while_they_are_hidden(tmp_path, catalog):
    quiz = pinned(tmp_path, CLAIMS, hide=True)
    run = quiz.replayed()
    verdict = ct.verify(run, contract=quiz.path)
    assert "81.3" in json.dumps(verdict.to_dict()) and "explain" in verdict.notes[0]
    shown = without_reference(verdict)
    assert (shown.verdict, shown.notes) == ("replayed", verdict.notes[1:])
    assert "81.3" not in json.dumps(shown.to_dict()) and "0.813" not in json.dumps(shown.to_dict())
    catalog.add([quiz.path, run])
    assert {(s.status, len(s.disputes)) for s in catalog.scores("claim")} == {("replayed", 0)}
    catalog.export(tmp_path / "release", to="nquads")
    assert "81.3" not in "".join(
        line for line in (tmp_path / "release/catalog.nq").open() if "lab.example" in line
    )
    references = own_contract(run).references
    assert scrub("75% and 0.813, of 4000", *references) == "[hidden]% and [hidden], of 4000"
