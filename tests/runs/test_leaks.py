"""Held-out labels and hidden references stay where they belong."""

import gzip
import hashlib
import json
import shutil

import pytest
from outside import needs
from projects import LAB, PREDICT, ROWS, cli, code, edit, forge, write

import croissant_tasks as ct
from croissant_tasks.process import sandbox

# Fails if any file that it can find has the label of the last test record.
SNOOP = """
import pathlib
for path in pathlib.Path().rglob("*"):
    text = path.read_text() if path.is_file() and path.name != "predict.py" else ""
    assert not ("small" in text and "6" in text), path
"""


def in_other_folder(data):
    data["distribution"][0]["contentUrl"] = "../data.csv"


def as_file_set(data):
    folder = {"@type": "cr:FileObject", "@id": "top", "contentUrl": "..", "sha256": "none"}
    files = {"@type": "cr:FileSet", "@id": "files", "includes": "*.csv"}
    files |= {"encodingFormat": "text/csv", "containedIn": {"@id": "top"}}
    data["distribution"] = [folder | {"encodingFormat": "local_directory"}, files]
    for field in data["recordSet"][0]["field"]:
        field["source"] = {"fileSet": {"@id": "files"}, "extract": field["source"]["extract"]}


def as_inline_data(data):
    del data["distribution"]
    for field in data["recordSet"][0]["field"]:
        del field["source"]
    row = {"items/id": "d", "items/x": 6, "items/size": "small", "items/split": "test"}
    data["recordSet"][0]["data"] = [row]


@pytest.mark.parametrize("layout", [in_other_folder, as_file_set, as_inline_data])
def test_a_stage_does_not_get_the_dataset_that_lies_among_its_code(project, layout, tmp_path):
    (project.folder / "cards").mkdir()
    edit(project.dataset.rename(project.folder / "cards/data.json"), layout)
    if layout is as_inline_data:
        (project.folder / "data.csv").unlink()
    scope = project.scope | {"dataset": "cards/data.json", "heldOut": True}
    edit(project.problem, lambda data: data.update(dataScope=scope))
    shutil.rmtree(project.folder / "code")
    project.program(SNOOP + PREDICT, ".")
    said = []
    run = project.run(implementation=code("."), options={"log": said.append})
    assert (run.status, run.reason) == ("finished", None)
    assert any("stages do not get cards/data.json" in line for line in said)
    assert ct.reproduce(run, tmp_path / "again").score.value == run.score.value


def test_a_run_and_its_verdict_say_when_solutions_get_the_labels(project, tmp_path):
    said = []
    ct.start_run(project.frozen(), tmp_path / "started", log=said.append)
    verdict = ct.reproduce(project.path, project.out, log=said.append)
    note = 'Solutions can read the labels ("size"): the data scope is not "heldOut".'
    # Reproducing leaves it to the verdict, so that it is not said twice.
    assert said.count(note) == 1 and note in verdict.notes
    held_out = project.frozen(dataScope=project.scope | {"heldOut": True})
    assert ct.reproduce(held_out, tmp_path / "other").notes == ()


def test_a_pipeline_of_a_secret_contract_is_marked_and_has_no_salt(project, tmp_path):
    ct.freeze(project.frozen(), tmp_path / "public.jsonld", hide_reference=True)
    salt = json.loads(project.path.read_text())["salt"]
    result = cli("emit", project.path, "--out", tmp_path / "pipeline")
    assert "holds a hidden reference" in result.stderr
    assert "card/claim.jsonld" in (tmp_path / "pipeline/PRIVATE.txt").read_text()
    copy = tmp_path / "pipeline/card/claim.jsonld"
    assert salt not in copy.read_text()
    assert ct.load_card(copy).hash == ct.load_card(project.path).hash


def test_a_pipeline_of_a_public_contract_is_not_marked(project, tmp_path):
    assert "PRIVATE.txt" not in ct.emit(project.frozen(), tmp_path / "pipeline").files


def test_a_command_evaluator_is_sandboxed_whoever_calls_it(project, tmp_path):
    needs(sandbox.available(), "bubblewrap")
    outside = write(tmp_path / "private.txt", "")
    judge = f"import os; print('{{\"value\": %d}}' % os.path.exists({str(outside)!r}))"
    project.program(judge, "judge")
    run = project.run(evaluator=project.evaluator | {"implementation": code("judge")})
    scores = [
        run.score,
        project.verdict().score,
        ct.finish_run(run).score,
        ct.reproduce(run, tmp_path / "again").score,
        ct.score(project.path, run.folder / "outputs/predictions.csv"),
    ]
    assert [score.value for score in scores] == [0] * 5


def test_running_a_run_does_not_make_its_own_contract_trusted(project, tmp_path):
    run = project.run()
    for verdict in (ct.finish_run(run), ct.reproduce(run, tmp_path / "again")):
        assert (verdict.verdict, verdict.trust, verdict.contract) == (
            "reproduced",
            "run",
            LAB + "claim",
        )
        assert "the run's own contract" in verdict.axes["evidence"].reason
    assert ct.reproduce(run, tmp_path / "named", contract=project.path).trust == "named"


def test_a_stage_does_not_get_packed_copies_of_the_labels(project, tmp_path):
    scope = project.scope | {"heldOut": True}
    earlier = ct.run(project.frozen(dataScope=scope), tmp_path / "earlier")
    ct.export_run(earlier, project.folder / "code/final.zip")
    shutil.copy(earlier.folder / "truth.jsonl", project.folder / "code")
    (project.folder / "code/data.csv.gz").write_bytes(gzip.compress(ROWS.encode()))
    (project.folder / "code/model.gz").write_bytes(gzip.compress(ROWS.upper().encode()))
    shutil.make_archive(project.folder / "code/backup", "gztar", project.folder, "data.csv")
    shutil.make_archive(project.folder / "code/backup", "zip", project.folder, "data.csv")
    write(project.folder / "code/labels.tsv", ROWS.replace(",", "\t"))
    listing = "import os; assert sorted(os.listdir()) == ['ct-data', 'model.gz', 'predict.py']"
    assert project.run(listing + PREDICT, dataScope=scope).reason is None


def test_a_stage_does_not_get_the_unpacked_copy_of_a_packed_dataset(project):
    packed = gzip.compress(ROWS.encode())
    (project.folder / "data.csv.gz").write_bytes(packed)
    file = {"contentUrl": "data.csv.gz", "sha256": hashlib.sha256(packed).hexdigest()}
    edit(project.dataset, lambda data: data["distribution"][0].update(file))
    (project.folder / "data.csv").rename(project.folder / "code/unpacked")
    assert project.run(SNOOP + PREDICT, dataScope=project.scope | {"heldOut": True}).reason is None


def test_a_stored_run_that_could_read_the_labels_is_not_ranked_as_held_out(
    project, catalog, tmp_path
):
    write(project.folder / "code/labels.tsv", ROWS.replace(",", "\t"))
    run = project.run(dataScope=project.scope | {"heldOut": True})
    # Version 0.1.0 gave such a file to the stages, and so did not list it.
    forge(run.folder, lambda record: record.pop("withheld"))
    verdict = project.verdict()
    assert verdict.passed and "labels are in code/labels.tsv" in verdict.notes[0]
    catalog.add([project.path, run.folder])
    assert "labels" not in catalog.leaderboard(LAB + "sizes")[0].setting
    again = ct.reproduce(run, tmp_path / "again", contract=project.path)
    assert len(again.notes) == 1 and ct.load_run(tmp_path / "again").withheld == ("labels.tsv",)


def test_embedding_a_run_of_a_secret_contract_warns(project, tmp_path):
    ct.freeze(project.frozen(), tmp_path / "public.jsonld", hide_reference=True)
    result = cli(
        "embed", ct.run(project.path, project.out).folder, "--into", tmp_path / "README.md"
    )
    assert "its score may give that away" in result.stderr


@pytest.mark.parametrize(("rows", "shared"), [("0:2", 0), ("0:3", 1), ("1:", 4)])
def test_training_rows_may_not_reach_into_the_scored_split(project, rows, shared):
    training = {"name": "train", "dataset": "data.json", "recordSet": "items", "rows": rows}
    project.contract(trainingData=training)
    if not shared:
        assert ct.freeze(project.path).contract.is_frozen
        return
    for act in (ct.freeze, lambda path: ct.run(path, project.out)):
        with pytest.raises(ct.CardError, match=f"include {shared} of the scored"):
            act(project.path)
    project.frozen(trainingData=training, dataScope=project.scope | {"heldOut": False})


def test_running_a_competitions_run_again_keeps_it_secret(project, tmp_path):
    project.contract(referenceScore=None, trainingData=project.scope | {"split": "train"})
    ct.freeze(project.path, hide_truth=True)
    ct.run(project.path, project.out)
    again = tmp_path / "again"
    assert ct.reproduce(project.out, again, contract=project.path).verdict == "verified"
    assert (again / "PRIVATE.txt").is_file()
    with pytest.raises(ct.InputError, match="secret truth"):
        ct.export_run(again, tmp_path / "run.zip")
