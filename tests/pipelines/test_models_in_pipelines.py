"""Engines, emitted pipelines and artifacts carry models, large deliveries and secrets."""

import runpy
import subprocess

import pytest
from hub import serving_hub
from models import fake_model
from outside import in_ci
from projects import LAB, PREDICT, code, installed, write

import croissant_tasks as ct
from croissant_tasks.base.cache import cached
from croissant_tasks.runs.large_files import MIN_BYTES

# Each model holds a part of the threshold, 5.
PARTS = {"local": "000002", "hub": "000001", "head": "0000002", "scale": "0000004"}
PROGRAM = PREDICT.replace("> 5", "> LIMIT").replace(
    "rows =",
    "paths = [os.environ['CT_MODEL_LOCAL'], os.environ['CT_MODEL_HUB'] + '/w.bin', 'head/w.bin']\n"
    "LIMIT = sum(int(open(path).read()) for path in paths)\nrows =",
)
SCORER = """
import json, os, sys
assert os.environ["LAB_KEY"] == "open sesame"
right = sum(row["truth"] == row["prediction"] for row in json.load(sys.stdin)["rows"])
print(json.dumps({"value": right / int(open(os.environ["CT_MODEL_SCALE"]).read())}))
"""
RUNS = {"python": "runs/first", "snakemake": "runs/all/seed-0", "cwl": "runs/run"}


def used(folder):
    sources = {"local": "weights/w.bin", "hub": "hf://lab/rule", "head": f"{folder}/head"}
    return [{"name": name, "source": source} for name, source in sources.items()]


def demanding(project):
    """The keys of a contract with a checkpoint, and an evaluator that needs a model and a secret."""
    project.program(SCORER, "scorer")
    train = {"name": "train", "command": f"truncate -s {MIN_BYTES} big.bin", "delivers": "big.bin"}
    scorer = {"metric": "share", "implementation": code("scorer"), "secrets": "LAB_KEY"}
    scorer["models"] = {"name": "scale", "source": "weights/scale.bin"}
    return {
        "stages": [train, {"name": "predict", "needs": "big.bin", "delivers": "predictions.csv"}],
        "evaluator": project.evaluator | scorer,
        "budget": {"wallTime": "PT2M"},
    }


def holds_weights(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    if any(path.stat().st_size >= MIN_BYTES for path in files):
        return True
    return not {path.read_bytes() for path in files}.isdisjoint(map(str.encode, PARTS.values()))


def require_whole(run, project):
    assert ct.verify(run, contract=project.path, secrets="LAB_KEY").verdict == "reproduced"
    assert cached(ct.load_run(run).large_files["outputs/big.bin"]).stat().st_size == MIN_BYTES


@pytest.fixture(autouse=True)
def weights(project, tmp_path, monkeypatch):
    """Only HOME says where the caches are, and that is what engines change."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setenv("LAB_KEY", "open sesame")
    write(project.folder / "weights/w.bin", PARTS["local"])
    write(project.folder / "weights/scale.bin", PARTS["scale"])
    write(project.folder / "code/head/w.bin", PARTS["head"])
    project.program(PROGRAM)
    with serving_hub(monkeypatch, tmp_path / "hub") as hub:
        hub.push("lab/rule", {"w.bin": PARTS["hub"]})
        yield


def follow_readme(folder):
    script = (folder / "README.md").read_text().split("```sh\n")[2].partition("```")[0]
    done = subprocess.run(script, shell=True, cwd=folder, env=installed(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_an_emitted_pipeline_reaches_its_judge(project, tmp_path, monkeypatch):
    judge = {"model": "m", "grades": {"right": 1, "wrong": 0}, "prompt": "{truth}? {prediction}"}
    project.program(PREDICT)
    contract = project.frozen(evaluator=project.evaluator | {"metric": "mean", "judge": judge})
    with fake_model({"reason": "Yes.", "grade": "right"}) as (model, asked):
        monkeypatch.setenv("CT_MODEL_URL", model.url)
        folder = ct.emit(contract, tmp_path / "emitted").folder
        verdict = runpy.run_path(folder / "pipeline.py")["run"](project.out, 0, None)
    assert asked and verdict.score.value == 1


@in_ci
@pytest.mark.parametrize("engine", ["snakemake", "cwl"])
def test_an_engine_finds_the_models(project, engine):
    contract = project.frozen(models=used("code"), **demanding(project))
    assert ct.run_many(contract, project.out, on=engine, secrets="LAB_KEY").finished
    require_whole(project.out, project)
    assert not holds_weights(project.out)


@pytest.mark.parametrize("target", ["python", *(pytest.param(t, marks=in_ci) for t in [*RUNS][1:])])
def test_an_emitted_pipeline_finds_the_models(project, tmp_path, target):
    contract = project.frozen(models=used("code"), **demanding(project))
    emitted = ct.emit(contract, tmp_path / "emitted", to=target)
    follow_readme(emitted.folder)
    require_whole(emitted.folder / RUNS[target], project)
    assert emitted.gaps == () and not holds_weights(emitted.folder)


def test_an_emitted_solution_keeps_its_models(project, tmp_path):
    write(project.folder / "other/head/w.bin", PARTS["head"])
    solution = project.solution("other", PROGRAM, models=used("other"))
    folder = ct.emit(project.frozen(), tmp_path / "emitted", solution=solution).folder
    assert not holds_weights(folder)
    run = ct.run(
        folder / "card/claim.jsonld", project.out, solution=folder / "method/solution.jsonld"
    )
    assert run.score.value == 0.75


def test_emitting_a_draft_says_that_its_local_weights_stay_behind(project, tmp_path):
    emitted = ct.emit(project.contract(models=used("code")), tmp_path / "emitted")
    assert [gap.split()[3] for gap in sorted(emitted.gaps)] == ["head", "w.bin"]
    assert "ct freeze" in emitted.gaps[0] and not holds_weights(emitted.folder)


@in_ci
def test_an_artifact_finds_the_models(project, tmp_path):
    write(project.folder / "own/head/w.bin", PARTS["head"])
    project.solution("own", PROGRAM, models=used("own")[1:])
    keys = {"implementation": None, "solution": LAB + "own", "models": used("own")[:1]}
    project.run(options={"secrets": "LAB_KEY"}, **keys, **demanding(project))
    refined = ct.refine(project.out, tmp_path / "artifact", contract=project.path)
    assert refined.proof.verdict == "reproduced" and not holds_weights(refined.folder)
    assert "ct cache add" in (refined.folder / "GUIDE.md").read_text()
