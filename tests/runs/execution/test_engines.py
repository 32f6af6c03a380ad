import shutil
import subprocess
import sys

import pytest
from outside import in_ci, needs
from projects import PREDICT, code

import croissant_tasks as ct

BUNDLED = ["wine-qda", "wine-lda", "wine-1nn", "longley-ols", "digits-forest"]
ENGINES = ["snakemake", "cwl", "slurm"]


def options(engine):
    if engine == "slurm":
        # Only the cluster that .ci/slurm starts: tests must never queue jobs on someone's real one.
        config = (
            shutil.which("scontrol")
            and subprocess.run(["scontrol", "show", "config"], capture_output=True).stdout
        )
        needs(config and b"ct-tests" in config, "the test Slurm")
        return {"on": engine, "engine_arguments": ["--seconds-between-status-checks", "1"]}
    return {"on": engine}


def outcome(folder):
    return (folder / "outputs/predictions.csv").read_bytes(), ct.verify(folder).verdict


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    batch = ct.run_many(BUNDLED, tmp_path_factory.mktemp("local"))
    return {run.folder.name: outcome(run.folder) for run in batch.runs}


@in_ci
@pytest.mark.parametrize("engine", [*ENGINES, "emitted python"])
def test_every_engine_gives_the_same_predictions_and_verdicts(engine, local, tmp_path):
    lines = []
    if engine in ENGINES:
        assert ct.run_many(
            BUNDLED, tmp_path / "runs", log=lines.append, **options(engine)
        ).finished, lines
    for name in BUNDLED if engine not in ENGINES else ():
        script = ct.emit(name, tmp_path / name).folder / "pipeline.py"
        subprocess.run(
            [sys.executable, script, "--out", tmp_path / "runs" / name], capture_output=True
        )
    assert {name: outcome(tmp_path / "runs" / name) for name in BUNDLED} == local


@pytest.mark.parametrize("engine", ["local", *(pytest.param(e, marks=in_ci) for e in ENGINES)])
def test_one_failure_does_not_stop_the_rest_and_a_rerun_does_what_is_missing(
    project, tmp_path, engine
):
    project.program("raise SystemExit(1)", "broken")
    cards = [
        project.contract("bad", implementation=code("broken")),
        project.contract("good"),
        tmp_path / "absent.jsonld",
    ]
    out = tmp_path / "my $(runs) {x}"
    first = ct.run_many(cards, out, **options(engine))
    assert [(run.status, run.engine) for run in first.runs] == [
        ("failed", engine),
        ("finished", engine),
    ]
    assert list(first.refused) == [str(out / "absent")]

    project.program(PREDICT, "broken")
    second = ct.run_many(cards[:2], out, **options(engine))
    assert second.finished and second.runs[1] == first.runs[1]
    assert ct.load_run(out / "bad.earlier-1").id == first.runs[0].id
    assert ct.verify(out / "bad", contract=cards[0]).verdict == "reproduced"


def test_steps_keep_their_order_and_can_be_repeated(project):
    project.program("open('model', 'w')\n" + PREDICT)
    stages = [
        {"name": "train", "delivers": "model"},
        {"name": "predict", "delivers": "predictions.csv"},
    ]
    ct.start_run(project.frozen(stages=stages), project.out)
    for early in (lambda: ct.run_stage(project.out, "predict"), lambda: ct.finish_run(project.out)):
        with pytest.raises(ct.CroissantTasksError, match='"train" has to run first'):
            early()
    assert ct.run_stage(project.out, 1).stages == ct.run_stage(project.out, "train").stages
    ct.run_stage(project.out, 2)
    assert ct.finish_run(project.out).verdict == "reproduced"
    with pytest.raises(ct.CroissantTasksError, match="another seed"):
        ct.start_run(project.path, project.out, seed=9)
