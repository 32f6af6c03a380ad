"""Logs that Inspect itself writes, all in one process. Its own numbers are the expected ones."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock
from inspect_logs import saved, scored, values
from outside import needs

import croissant_tasks as ct
from croissant_tasks.formats.inspect_ai import log as inspect_ai
from croissant_tasks.scoring.harnesses.inspect_ai import epochs, releases, scorers

RECOMPUTED = (
    "sums.eval sums.json several.eval answer.json choice.json shuffled.json wrapped.json "
    "multiple.json epochs.json errors.eval unreduced.json limit.json cut.json stopped.json "
    "grouped.json rescored.eval real-model.eval"
).split()
ADDED_UP = ["graded.json", "dictionary.json", "own-match.json", "own-solver.json"]


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    python = os.environ.get("HARNESS_PYTHON")
    needs(python, "a Python with inspect-ai, named by HARNESS_PYTHON")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "inspect-logs"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            folder.mkdir()
            maker = Path(__file__).with_name("inspect_maker.py")
            subprocess.run([python, maker, folder], check=True, cwd=folder)
    return folder


def test_our_scorers_agree_with_inspects_on_random_responses(logs):
    made = json.loads((logs / "verdicts.txt").read_text())
    rules = releases.rules_of(made["release"])[0]
    for case in made["cases"]:
        name, truth = case["name"], {"target": case["target"], "choices": "wxyz"}
        ours = scorers.mark(name, scorers.OPTIONS[name] | case["options"], rules, case, truth)
        assert epochs.as_number(ours.value) == epochs.as_number(case["value"]), case
        assert ours.answer == (case["answer"] or ""), case
    assert len({(c["name"], c["value"] in ("C", 1.0)) for c in made["cases"]}) == 14


@pytest.mark.parametrize("name", RECOMPUTED + ADDED_UP)
def test_every_score_comes_out(logs, name):
    task, table = scored(logs / name)
    assert values(table) == pytest.approx({s.metric: s.value for s in task.scores if not s.subtask})
    assert {measure.judged for measure in table.measures} == {name in ADDED_UP}
    assert (table.contradictions, task.notes) == ((), ())


def test_scores_are_named_by_what_tells_them_apart(logs):
    assert [*values(scored(logs / "real-model.eval")[1])] == ["accuracy,includes", "mean,f1"]
    assert values(scored(logs / "epochs.json")[1])["accuracy,at_least_2"] == 3 / 5
    assert values(scored(logs / "dictionary.json")[1])["mean,short"] == 1 / 5


def test_groups_are_subtasks_and_the_standard_error_gives_clusters(logs):
    task, table = scored(logs / "grouped.json")
    ours = {name: table.measures[0].of(rows) for name, rows in table.members.items()}
    assert ours == {s.subtask: s.value for s in task.scores if s.subtask} == {"even": 1, "odd": 0.5}
    assert table.clusters == list("001122")


def test_cut_off_and_failed_samples_are_marked(logs):
    assert scored(logs / "cut.json")[1].cut_off == [1]
    assert scored(logs / "stopped.json")[1].cut_off == [0, 1]
    _, table = scored(logs / "errors.eval")
    assert (len(table.ids), "2 of 3 samples" in " ".join(table.notes)) == (2, True)


def test_an_edit_is_reported_with_its_author(logs):
    _, table = scored(logs / "edited.eval")
    assert values(table) == {"accuracy": 4 / 6}
    assert 'as edited by "Ada", but its response gives "I"' in table.contradictions[0]


def test_a_tasks_own_metric_gets_no_number_even_under_the_name_of_inspects(logs):
    [task] = inspect_ai.read([logs / "own-metric.json"])
    assert (task.scores, task.notes[0][:33]) == ((), 'No number is given for "accuracy"')


def swap_scores(samples):
    [one], [other] = samples[1]["scores"].values(), samples[2]["scores"].values()
    one["value"], other["value"] = other["value"], one["value"]


def change_completion(samples):
    samples[2]["output"]["completion"] += " "


def change_message(samples):
    samples[2]["output"]["choices"][0]["message"]["content"] = "ANSWER: C"


@pytest.mark.parametrize("name", ["sums.json", "choice.json", "shuffled.json", "graded.json"])
@pytest.mark.parametrize("change", [swap_scores, change_completion, change_message])
def test_a_change_that_keeps_the_total_is_caught(logs, tmp_path, name, change):
    log = json.loads((logs / name).read_text())
    change(log["samples"])
    assert 'sample "q/2"' in " ".join(scored(saved(log, tmp_path))[1].contradictions)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("sums.json", "make it 25", "make it 26"), ("wrapped.json", "ANSWER: D", "ANSWER: A")],
)
def test_a_response_that_is_changed_in_every_copy_is_caught(logs, tmp_path, name, old, new):
    (tmp_path / name).write_text((logs / name).read_text().replace(old, new))
    [found] = scored(tmp_path / name)[1].contradictions
    assert "but its response gives" in found


def test_logs_that_cannot_be_replayed_say_why(logs, tmp_path):
    whole = (logs / "sums.eval").read_bytes()
    (tmp_path / "cut.eval").write_bytes(whole[: len(whole) // 2])
    for path, cause in (
        (tmp_path / "cut.eval", "cut off or damaged"),
        (logs / "failed.eval", "the run failed"),
        (logs / "no-samples.json", "--no-log-samples"),
    ):
        with pytest.raises(ct.InputError, match=cause):
            scored(path)


def test_a_log_gives_a_replayed_run_and_an_edited_one_does_not(logs, tmp_path):
    names = ["sums.eval", "sums.json", "grouped.json", "errors.eval", "edited.eval"]
    runs = ct.replay([logs / name for name in names], tmp_path).runs
    assert [run.verdict.verdict for run in runs] == ["replayed"] * 4 + ["differs"]
    assert runs[0].path == runs[1].path
    assert runs[0].to_dict()["scores"][0]["value"] == 4 / 6


def test_the_importer_reads_a_real_eval_file(logs, tmp_path):
    ct.import_files(logs / "sums.eval", "inspect-log", out=tmp_path / "out")
    assert any("0.6666666666666666" in p.read_text() for p in tmp_path.rglob("*.jsonld"))
