import json
import os
import subprocess
import zipfile

import jsonschema
import pytest
import yaml
from huggingface_hub import ModelCard, parse_eval_result_entries
from outside import SHARED, in_ci, needs, needs_shared
from projects import LAB, PREDICT, cli, forge, reported, write

import croissant_tasks as ct

FORMATS = ("hf-model-index", "hf-eval-results", "mteb", "every-eval-ever", "csv")
NAME = "=org/m"
DATA = {"input": "https://huggingface.co/datasets/org/spam", "recordSet": "en"}
CARDS = [
    reported(
        NAME, "0.80", split="test", result={"unit": "fraction", "standardError": 0.01}, **DATA
    ),
    reported(NAME, 0.9, split="validation", result={"unit": "fraction"}, **DATA),
    reported(
        NAME, 0.9, split="validation", protocol={"shots": 5}, result={"unit": "fraction"}, **DATA
    ),
    reported(
        NAME,
        6e-05,
        "zing",
        split="test",
        source="https://lab.example/paper",
        dateCreated="2025-03-14",
    ),
    reported(NAME, 42.5, "f1", split="test", result={"unit": "percent"}, task="ham"),
]
VALUES = [6e-05, 0.8, 0.9, 0.9, 42.5]


def again(folder, format, **options):
    ct.import_files(folder / "out", format, out=folder / "cards", **options)
    return [
        score for score in ct.Catalog(folder / "cards").scores() if "/imported/" in score.origin
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_exporting_and_importing_again_keeps_every_score(tmp_path, format):
    (tmp_path / "out").mkdir()
    ct.export_scores(CARDS, tmp_path / "out", to=format)
    found = [s for s in again(tmp_path, format, system=NAME) if s.metric != "main_score"]
    assert sorted(
        (s.system, s.metric, s.setting["split"], s.value / (100 if s.unit == "percent" else 1))
        for s in found
    ) == [
        (NAME, "accuracy", "test", 0.8),
        (NAME, "accuracy", "validation", 0.9),
        (NAME, "accuracy", "validation", 0.9),
        (NAME, "f1", "test", 0.425),
        (NAME, "zing", "test", 6e-05),
    ]
    assert "0.80" in [score.text for score in found]
    assert ct.Catalog(tmp_path / "cards").conflicts() == ()


@in_ci
@needs_shared
@pytest.mark.parametrize("format", FORMATS)
def test_real_scores_survive_each_format(tmp_path, format):
    ct.import_files(
        SHARED / "formats/lm-eval-results/new-mmlu-groups.json",
        "lm-eval-results",
        out=tmp_path / "first",
    )
    (tmp_path / "out").mkdir()
    ct.export_scores(tmp_path / "first", tmp_path / "out", to=format)
    before = [
        score.text
        for score in ct.Catalog(tmp_path / "first").scores()
        if "/imported/" in score.origin
    ]
    assert sorted(s.text for s in again(tmp_path, format) if s.metric != "main_score") == sorted(
        before
    )


def test_the_hubs_own_readers_accept_what_we_write():
    done = ct.export_scores(CARDS, to="hf-model-index")
    assert (
        sorted(found.metric_value for found in ModelCard(done.files["README.md"]).data.eval_results)
        == VALUES
    )
    assert done.notes == ("The format has no place for: uncertainty, dates.",)
    entries = yaml.safe_load(ct.export_scores(CARDS, to="hf-eval-results").files["results.yaml"])
    assert sorted(entry.value for entry in parse_eval_result_entries(entries)) == VALUES


@needs_shared
def test_the_published_schema_accepts_what_we_write():
    schema = json.loads((SHARED / "formats/every-eval-ever/eval.schema.json").read_text())
    (text,) = ct.export_scores(CARDS, to="every-eval-ever").files.values()
    assert [
        error.message for error in jsonschema.Draft7Validator(schema).iter_errors(json.loads(text))
    ] == []


def test_mtebs_own_reader_accepts_what_we_write(tmp_path):
    python = os.environ.get("MTEB_PYTHON")
    needs(python, "a Python with mteb, named by MTEB_PYTHON")
    ct.export_scores(CARDS, tmp_path, to="mteb")
    script = (
        "import sys, pathlib, mteb; "
        "print(mteb.TaskResult.from_disk(pathlib.Path(sys.argv[1])).get_score())"
    )
    assert (
        float(subprocess.check_output([python, "-c", script, next(tmp_path.rglob("ham.json"))]))
        == 0.425
    )


def test_a_format_for_one_model_asks_which_and_says_what_it_cannot_hold(tmp_path):
    result = cli("export", "mmlu", "--to", "hf-model-index")
    assert (result.exit_code, "--system" in result.stderr) == (2, True)
    assert (
        "value: 66.6"
        in cli("export", "mmlu", "--to", "hf-model-index", "--system", "Llama 3 8B").stdout
    )
    assert "not numbers" in " ".join(
        ct.export_scores([reported("a", "good"), reported("a", 1)], to="hf-eval-results").notes
    )
    with pytest.raises(ct.CroissantTasksError, match="exists"):
        ct.export_scores("mmlu", write(tmp_path / "mine.csv", "mine"), to="csv")


def test_a_run_is_exported_with_its_replayed_score(project):
    project.run()
    assert ",accuracy,0.75,fraction," in ct.export_scores(project.out, to="csv").files["scores.csv"]
    forge(project.out, lambda record: record["evaluationResults"].update(value=1.0))
    with pytest.raises(ct.InputError, match="invalid"):
        ct.export_scores(project.out, to="csv")


def test_a_submitted_run_appears_as_verified_elsewhere_and_a_tampered_one_does_not(
    project, catalog, tmp_path
):
    project.run()
    private = tmp_path / "lab.key"
    public = ct.generate_key(private)
    archive = ct.submit(project.out, key=private).path
    with pytest.raises(ct.InputError, match="no frozen contract"):
        catalog.add(archive)
    catalog.add(project.path)

    def changed(name, change):
        with zipfile.ZipFile(archive) as old, zipfile.ZipFile(tmp_path / "changed.zip", "w") as new:
            for file in old.namelist():
                new.writestr(file, change(old.read(file)) if file == name else old.read(file))
        return tmp_path / "changed.zip"

    result = cli(
        "catalog",
        "add",
        changed("outputs/predictions.csv", lambda data: data.replace(b"d,big", b"d,small")),
        "--catalog",
        catalog.folder,
    )
    assert (
        result.exit_code,
        "outputs/predictions.csv" in result.stderr,
        catalog.leaderboard(),
    ) == (1, True, ())
    with pytest.raises(ct.CroissantTasksError, match="Upgrade"):
        catalog.add(changed("submission.json", lambda data: b'{"formatVersion": 2}'))
    with pytest.raises(ct.InputError, match="no valid signature"):
        catalog.add(archive, keys=[ct.generate_key(tmp_path / "other.key")])
    catalog.add(archive, keys=[public])
    assert [(entry.value, entry.status) for entry in catalog.leaderboard()[0].entries] == [
        (0.75, "reproduced")
    ]
    assert catalog.add(archive).added == ()


def test_a_submission_is_judged_by_the_catalogs_contract_not_its_own(project, catalog):
    catalog.add(project.frozen())
    project.run(
        referenceScore={"value": 100, "unit": "percent", "tolerance": "rounding", "source": "T1"},
        program=PREDICT.replace("> 5", "> 6"),
    )
    with pytest.raises(ct.InputError, match="not the trusted contract"):
        catalog.add(ct.submit(project.out).path)


def test_a_failed_run_is_not_packed_and_is_kept_only_on_request(project, catalog):
    project.run(PREDICT + "raise SystemExit(3)")
    with pytest.raises(ct.InputError, match="incomplete"):
        ct.submit(project.out)
    with pytest.raises(ct.InputError, match="incomplete"):
        catalog.add([project.path, project.out])
    catalog.add([project.path, project.out], keep_failed=True)
    assert ([run.status for run in catalog.list("run")], catalog.leaderboard()) == (
        ["incomplete"],
        (),
    )
    assert catalog.standing(LAB + "claim").status == "reported"
