"""Pretrained models: pinned, mounted read-only, and never copied into a run."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from hub import serving_hub
from outside import needs
from projects import LAB, PREDICT, cli, code, forge, write

import croissant_tasks as ct
from croissant_tasks.contracts.hub import needed
from croissant_tasks.process import sandbox
from croissant_tasks.runs import large_files

FOLDER = "os.environ['CT_MODEL_RULE']"


def predicting(limit):
    """A program that reads its threshold from the file that this expression names."""
    return PREDICT.replace("> 5", "> LIMIT").replace(
        "rows =", f"LIMIT = int(open({limit}).read())\nrows ="
    )


def contents(folder):
    return [path.read_bytes() for path in folder.rglob("*") if path.is_file()]


@pytest.fixture(autouse=True)
def own_files(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving_hub(monkeypatch, tmp_path / "hub") as served:
        yield served


@pytest.fixture
def weights(project):
    project.program(predicting(f"{FOLDER} + '/limit.bin'"))
    return write(project.folder / "weights/limit.bin", "0005")


def local(project, source="weights", **changes):
    return project.frozen(models=[{"name": "rule", "source": source}], **changes)


def test_a_hubs_model_is_fetched_once_and_loads_by_name_offline(project, hub, tmp_path):
    files = {"config.json": "{}", "model.safetensors": "0005", "tf_model.h5": "x", "logo.png": "x"}
    commit = hub.push("lab/rule", files)
    load = "__import__('huggingface_hub').hf_hub_download('lab/rule', 'model.safetensors')"
    project.program(predicting(load))
    (pinned,) = json.loads(local(project, "hf://lab/rule").read_text())["models"]
    assert pinned["revision"] == commit
    assert pinned["files"][1] == {
        "path": "model.safetensors",
        "sha256": hashlib.sha256(b"0005").hexdigest(),
    }
    hub.push("lab/rule", files | {"model.safetensors": "0"})
    assert ct.reproduce(project.path, project.out).verdict == "reproduced"
    assert sorted(hub.sent) == ["config.json", "model.safetensors"]
    assert b"0005" not in contents(project.out)

    shutil.rmtree(tmp_path / "hub")
    assert project.verdict().verdict == "reproduced"
    assert ct.reproduce(project.out, tmp_path / "again").verdict == "reproduced"
    cached = tmp_path / f"hub/models--lab--rule/snapshots/{commit}/model.safetensors"
    cached.resolve().chmod(0o644)
    cached.write_text("9")
    with pytest.raises(
        ct.InputError, match=r'model.safetensors, a file of the model "rule", has changed'
    ):
        ct.run(project.path, tmp_path / "swapped")


def test_a_model_that_the_hub_lacks_is_named(project, hub):
    with pytest.raises(ct.CroissantTasksError, match="Cannot get lab/none: the hub answered 404"):
        local(project, "hf://lab/none")


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        (
            "model.safetensors pytorch_model.bin tf_model.h5 rust_model.ot onnx/model.onnx "
            "onnx/config.json openvino/openvino_model.bin .gitattributes "
            "1_Pooling/config.json 2_Dense/pytorch_model.bin",
            "1_Pooling/config.json 2_Dense/pytorch_model.bin model.safetensors",
        ),
        (
            "model-00001-of-00002.safetensors model.safetensors.index.json pytorch_model.bin.index.json "
            "consolidated.safetensors original/consolidated.00.pth tokenizer.model",
            "model-00001-of-00002.safetensors model.safetensors.index.json tokenizer.model",
        ),
        ("pytorch_model.bin flax_model.msgpack vocab.txt", "pytorch_model.bin vocab.txt"),
        ("onnx/model.onnx config.json", "config.json onnx/model.onnx"),
        ("unet/a_model.safetensors unet/a_model.fp16.safetensors", "unet/a_model.safetensors"),
    ],
)
def test_only_one_copy_of_the_weights_is_needed(names, wanted):
    assert needed(names.split()) == wanted.split()


def test_a_choice_of_quantisations_is_left_to_the_card(project, hub):
    hub.push("lab/rule", {"q4.gguf": "4", "q8.gguf": "8"})
    with pytest.raises(ct.InputError, match='"includes"'):
        local(project, "hf://lab/rule")
    project.frozen(models={"name": "rule", "source": "hf://lab/rule", "includes": "q8*"})
    assert hub.sent == ["q8.gguf"]


def test_a_changed_file_stops_the_run_and_is_named(project, weights):
    local(project)
    weights.write_text("0009")
    with pytest.raises(ct.InputError, match=r"weights/limit\.bin.* has changed"):
        ct.run(project.path, project.out)
    assert not project.out.exists()


@pytest.mark.parametrize("isolate", [True, False])
def test_a_stage_sees_only_pinned_files_and_cannot_change_them_unseen(project, weights, isolate):
    needs(sandbox.available(), "bubblewrap")
    seen = f"import os\nassert os.listdir({FOLDER}) == ['limit.bin']\n"
    project.program(seen + PREDICT + f"open({FOLDER} + '/limit.bin', 'w').write('7')")
    local(project)
    write(weights.with_name("later.bin"), "1")
    run = ct.run(project.path, project.out, isolate=isolate)
    assert run.status == "failed"
    if isolate:
        assert "Read-only file system" in (project.out / "logs/1-predict.log").read_text()
        assert weights.read_text() == "0005"
    else:
        assert "limit.bin, a file of the model" in run.reason


def test_weights_in_the_code_folder_stay_out_of_runs_and_catalogs(project, catalog, tmp_path):
    write(project.folder / "code/head/limit.bin", "0005")
    project.program(predicting("'head/limit.bin'"))
    models = [{"name": "rule", "source": "code/head"}]
    project.card(
        "method", "TaskSolution", isBasedOn=LAB + "sizes", implementation=code(), models=models
    )
    contract = project.frozen(implementation=None, solution=LAB + "method")
    assert ct.reproduce(contract, project.out, catalog=catalog).verdict == "reproduced"
    catalog.add(project.folder / "method.jsonld")
    assert b"0005" not in contents(project.out) + contents(Path(catalog))
    assert ct.reproduce("claim", tmp_path / "again", catalog=catalog).verdict == "reproduced"


def test_a_lone_file_is_found_at_its_variable_and_in_the_cache(project, weights):
    project.program(predicting(FOLDER))
    contract = local(project, "weights/limit.bin")
    moved = weights.rename(project.folder / "moved.bin")
    with pytest.raises(ct.CroissantTasksError, match="ct cache add"):
        ct.run(contract, project.out)
    ct.Cache().add(moved)
    assert ct.reproduce(contract, project.out).verdict == "reproduced"


@pytest.mark.parametrize("name", ["rule", "Rule"])  # Both are CT_MODEL_RULE.
def test_another_model_is_another_system(project, weights, tmp_path, name):
    ct.run(local(project), project.out)
    write(project.folder / "other/limit.bin", "0000")
    models = [{"name": name, "source": "other"}]
    swapped = project.solution(
        "swapped", predicting(f"{FOLDER} + '/limit.bin'"), reproduces=LAB + "claim", models=models
    )
    verdict = ct.reproduce(project.path, tmp_path / "swapped", solution=swapped)
    assert (verdict.verdict, verdict.score.value) == ("verified", 0.5)
    assert 'its model "rule" is not the contract' in verdict.axes["reference"].reason
    places = [found.where for found in ct.diff(project.out, tmp_path / "swapped").differences]
    assert "models: rule/limit.bin" in places


def test_amending_pins_the_weights_as_they_are_now(project, weights):
    local(project)
    weights.write_text("0006")
    (model,) = ct.freeze(project.path, amend="Trained again.").contract.to_dict()["models"]
    assert model["files"][0]["sha256"] == hashlib.sha256(b"0006").hexdigest()


def test_an_amendment_to_another_revision_does_not_keep_the_old_weights(project, hub):
    hub.push("lab/rule", {"w.bin": "0005"})
    card = json.loads(local(project, "hf://lab/rule").read_text())
    card["models"][0]["revision"] = hub.push("lab/rule", {"w.bin": "0006"})
    amended = ct.freeze(write(project.path, card), amend="The paper used a later one.")
    (model,) = amended.contract.to_dict()["models"]
    assert model["files"][0]["sha256"] == hashlib.sha256(b"0006").hexdigest()


def test_a_run_that_records_other_weights_is_invalid(project, weights):
    ct.run(local(project), project.out)
    forge(
        project.out,
        lambda run: run["evaluatedSolution"]["models"][0]["files"][0].update(sha256="0" * 64),
    )
    assert 'the model "rule" is not' in project.verdict().axes["evidence"].reason
    assert project.verdict().verdict == "invalid"


def test_lineage_shows_the_model(project, hub, catalog):
    commit = hub.push("lab/rule", {"model.safetensors": "5"})
    ct.reproduce(local(project, "hf://lab/rule"), project.out, catalog=catalog)
    assert (
        f"lab/rule at {commit[:12]}"
        in cli("catalog", "lineage", "claim", "--catalog", Path(catalog)).stdout
    )
    assert {score.value for score in catalog.lineage("hf://lab/rule").scores} == {75, 0.75}
    assert {score.value for score in catalog.lineage("hf://lab/rule").scores} == {75, 0.75}


def test_the_network_and_an_api_are_said_to_be_unpinned(project):
    stages = [{"name": "predict", "network": True}]
    verdict = ct.reproduce(local(project, "api://lab/chat-1", stages=stages), project.out)
    said, today = " ".join(verdict.notes), ct.load_run(project.out).started_at[:10]
    assert "fetched from the network is not pinned" in said
    assert (
        f"(api://lab/chat-1) is behind an API, so it is not pinned. It was used on {today}" in said
    )


def test_a_command_evaluator_gets_its_model(project, weights):
    project.program(PREDICT)
    project.program(f"import os\nprint('{{\"value\": %d}}' % int(open({FOLDER}).read()))", "judge")
    evaluator = project.evaluator | {
        "metric": "taste",
        "unit": "points",
        "implementation": code("judge"),
    }
    evaluator["models"] = {"name": "rule", "source": "weights/limit.bin"}
    verdict = ct.reproduce(project.frozen(evaluator=evaluator, referenceScore=None), project.out)
    assert (verdict.verdict, verdict.score.value) == ("verified", 5)


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([{"name": "a", "source": "https://huggingface.co/lab/rule"}], "hf://ORG/NAME"),
        ([{"name": "a", "source": "lab/rule"}], "hf://ORG/NAME"),
        ([{"name": "a", "source": "hf://../rule"}], "not a model's source"),
        ([{"source": "weights"}], 'needs one "name"'),
        ([{"name": "a-b", "source": "weights"}, {"name": "A_B", "source": "code"}], "CT_MODEL_A_B"),
    ],
)
def test_a_model_that_is_declared_wrongly_is_refused(project, weights, models, message):
    with pytest.raises(ct.InputError, match=message):
        project.frozen(models=models)


def test_a_large_delivery_goes_by_reference(project, catalog, monkeypatch, tmp_path):
    monkeypatch.setattr(large_files, "MIN_BYTES", 4)
    project.program(predicting("'limit.bin'"))
    train = {
        "name": "train",
        "command": ["sh", "-c", "printf %04d 5 > limit.bin"],
        "delivers": "limit.bin",
    }
    contract = project.frozen(stages=[train, {"name": "predict", "delivers": "predictions.csv"}])
    verdict = ct.reproduce(contract, project.out, catalog=catalog)
    assert verdict.verdict == "reproduced" and "limit.bin" in " ".join(verdict.notes)
    link = project.out / "outputs/limit.bin"
    assert link.is_symlink() and link.read_text() == "0005"
    assert b"0005" not in contents(Path(catalog))
    ct.export_run(project.out, tmp_path / "run.zip", to="ro-crate")
    link.resolve().unlink()
    assert ct.verify(tmp_path / "run.zip").verdict == project.verdict().verdict == "reproduced"
    assert ct.audit(project.out).verdict.verdict == "reproduced"


MODEL_CARD = """---
model-index:
- name: rule
  results:
  - task: {type: tabular-classification}
    dataset: {type: lab/shapes, name: Shapes, split: test}
    metrics: [{type: accuracy, value: 0.5}]
  - task: {type: tabular-classification}
    dataset: {type: lab/sizes, name: Sizes, split: test}
    metrics:
    - {type: f1, name: F1 Macro, value: 73.3}
    - {type: f1, name: F1 Micro, value: 75.0}
    - {type: accuracy, value: 75.0}
---
"""


def test_a_new_contract_takes_the_claim_that_fits_its_task(project, hub):
    commit = hub.push("lab/rule", {"README.md": MODEL_CARD, "model.safetensors": "5"})
    path = project.folder / "code/claim.jsonld"
    made = cli("new", "contract", "--model", "lab/rule", "--task", project.problem, "--out", path)
    assert "also has claims on lab/shapes test" in made.stderr
    assert hub.sent == ["README.md"]
    contract = json.loads(path.read_text())
    assert contract["models"] == [{"name": "model", "source": "hf://lab/rule", "revision": commit}]
    assert (contract["referenceScore"]["value"], contract["referenceScore"]["unit"]) == (
        "75.0",
        "percent",
    )
    assert ct.reproduce(path, project.out).verdict == "reproduced"


def test_a_claim_is_chosen_by_its_words_and_never_guessed_among_variants(project, hub):
    hub.push("lab/rule", {"README.md": MODEL_CARD})
    (contract,) = ct.new_card("contract", models=["lab/rule"], claim="shapes").contracts
    assert (contract.reference.value, contract.reference.unit, contract.data_scope.split) == (
        0.5,
        "fraction",
        "test",
    )
    with pytest.raises(
        ct.CroissantTasksError, match='"F1 Macro" and "F1 Micro", and it is not clear'
    ):
        ct.new_card("contract", models=["lab/rule"], claim="sizes f1")
    with pytest.raises(ct.CroissantTasksError, match="claims on lab/shapes test, lab/sizes test"):
        ct.new_card("contract", models=["lab/rule"], claim="colours")


def test_a_claim_about_other_data_is_not_taken_unasked(project, hub, caplog):
    hub.push("lab/rule", {"README.md": MODEL_CARD.replace("izes", "ounds")})
    for claim, count in ((None, 0), ("shapes", 1)):
        card = ct.new_card("contract", task=project.problem, models=["lab/rule"], claim=claim)
        assert len(card.contracts[0].references) == count
    assert "Choose with --claim: lab/shapes test, lab/sounds test" in caplog.text
