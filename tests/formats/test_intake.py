"""Bad files in a folder, and imports of only some metrics."""

import json

import pytest
from projects import write

import croissant_tasks as ct


def results(model, **tasks):
    return json.dumps({"results": tasks, "config": {"model_args": f"pretrained={model}"}})


@pytest.fixture
def folder(tmp_path):
    files = {
        "a.json": results("lab/a", piqa={"acc": 0.5, "acc_norm": 0.625, "AP@[.5]": 0.125}),
        "cut.json": '{"results": {',
        "empty.json": results("lab/empty", piqa={"acc": None}),
        "half.json": results("lab/half", sciq={"acc": 0.75}, wsc=0.25),
    }
    (tmp_path / "in").mkdir()
    for name, text in files.items():
        (tmp_path / "in" / name).write_text(text)
    return tmp_path / "in"


def test_every_bad_file_is_named_and_nothing_is_imported(folder, tmp_path):
    with pytest.raises(ct.InputError, match=r"(?s)cut.json:1.*half.json:1.*2 of 4.*--skip-bad"):
        ct.import_files(folder, "lm-eval-results", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_skipped_file_contributes_nothing(folder, tmp_path):
    done = ct.import_files(folder, "lm-eval-results", out=tmp_path / "out", skip_bad=True)
    assert (done.files, done.scores) == (4, 3)
    assert [file.path.name for file in done.skipped] == ["cut.json", "half.json"]
    assert done.to_dict()["unused"] == [
        {
            "path": str(folder / "empty.json"),
            "cause": "a score that is missing or not a finite number",
        }
    ]
    assert not any("sciq" in path.read_text() for path in (tmp_path / "out").rglob("*.jsonld"))


@pytest.mark.parametrize(
    ("only", "count"), [("ACC", 1), (["acc*"], 2), (["acc_norm", "AP@[.5]"], 2)]
)
def test_only_the_named_metrics_are_kept(folder, tmp_path, only, count):
    done = ct.import_files(folder / "a.json", "lm-eval-results", out=tmp_path, only_metrics=only)
    assert done.scores == count
    assert f"does not name ({3 - count})" in " ".join(done.notes)


def test_a_misspelt_metric_gets_a_suggestion(folder, tmp_path):
    with pytest.raises(ct.InputError, match=r'metric "acc-norm"\. Did you mean "acc_norm"'):
        ct.import_files(folder / "a.json", "lm-eval-results", out=tmp_path, only_metrics="acc-norm")


def test_the_last_value_of_a_repeated_key_counts_as_in_lm_eval(tmp_path):
    (tmp_path / "t.yaml").write_text("task: first\ndataset_path: lab/d\ntask: second\n")
    done = ct.import_files(tmp_path / "t.yaml", "lm-eval-task", out=tmp_path / "out")
    assert [iri.rpartition("/")[2] for iri in done.cards] == ["second"]
    assert f"takes the last ({tmp_path / 't.yaml'}:1)" in " ".join(done.notes)


def test_notes_are_only_about_the_metrics_that_were_asked_for(tmp_path):
    row = {"main_score": 0.5, "f1": None, "ap_threshold": 0.7, "scores_per_experiment": [{}]}
    file = {"task_name": "t", "scores": {"test": [row | {"ap": 0.5}]}}
    write(tmp_path / "in/t.json", file)
    write(tmp_path / "in/model_meta.json", {"name": "m"})

    def left_out(*only):
        done = ct.import_files(tmp_path / "in", "mteb", out=tmp_path / "out", only_metrics=only)
        return [note.partition(" (")[0] for note in done.notes if note.startswith("Left out")]

    unnamed = "Left out: scores of metrics that --only-metric does not name"
    assert left_out("main_score") == [unnamed]
    assert left_out("ap", "F1") == [
        unnamed,
        "Left out: a score that is missing or not a finite number",
    ]
    assert len(left_out()) == 4


def test_what_bears_on_the_scores_that_are_kept_is_still_noted(tmp_path):
    file = write(tmp_path / "r.yaml", "- {dataset: {id: d, task_id: t}, value: 1, date: 3/4/25}")
    done = ct.import_files(file, "hf-eval-results", out=tmp_path / "out", only_metrics="score")
    assert "year-month-day" in done.notes[0]
    file = write(tmp_path / "log.json", {"status": "cancelled", "eval": {"task": "t"}})
    with pytest.raises(ct.InputError, match="whose status is cancelled"):
        ct.import_files(file, "inspect-log", out=tmp_path / "out", only_metrics="accuracy")
