"""A newcomer's ordinary mistakes get a message that says what to do, and change nothing."""

import errno
import json
import os
import shutil
import subprocess
import sys

import pytest
from lm_eval_logs import Log, sums
from models import fake_model
from outside import ROOT
from projects import cli, installed, write

import croissant_tasks as ct
from croissant_tasks.base.files import explained, write_text

IS_A_FILE = "file.txt is a file, and a folder is needed there."
CLAIM = "project/claim.jsonld"


@pytest.fixture(scope="module")
def desk(tmp_path_factory, own_cache):
    folder = tmp_path_factory.mktemp("mistakes") / "desk"
    shutil.copytree(ROOT / "tests/release/stored/0.1.0", folder)
    shutil.copytree(folder / "run", folder / "runs/seed-0")
    Log(folder / "log", sums=sums()).save()
    write(folder / "file.txt", "mine")
    ct.generate_key(folder / "new.key")
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (f"reproduce {CLAIM} --out file.txt", IS_A_FILE),
        (f"reproduce {CLAIM} --out file.txt/run", IS_A_FILE),
        (f"reproduce {CLAIM} --out new --catalog file.txt", IS_A_FILE),
        (f"emit {CLAIM} --out file.txt", IS_A_FILE),
        ("replay log --out file.txt", IS_A_FILE),
        ("import table.csv --from csv --out file.txt", IS_A_FILE),
        ("new evaluator --out file.txt/e.jsonld", IS_A_FILE),
        ("keygen nowhere/a.key", "nowhere/a.key: No such file or directory. Check the path."),
        ("verify runs", "Name a run in it: runs/seed-0."),
        ("diff run runs", "Name a run in it: runs/seed-0."),
        ("sign new.key --key run", "new.key: this is a file. Name a run's folder."),
        ("sign nowhere --key new.key", "nowhere: there is no such folder."),
        ("show claim --catalog nowhere", "There is no catalog at nowhere."),
        ("submit run --key new.key --out file.txt", "file.txt exists. Name another file"),
        ("submit none.csv --contract project", "none.csv: there is no such file or folder."),
        ("submit table.csv --contract project", "project has no contract.jsonld. Name the folder"),
        ("new problem --metric acuracy", 'Did you mean "accuracy"?'),
        ("new evaluator --extract numbr", 'Did you mean "number"?'),
        ("new solution --hold-out", "--hold-out cannot be used here: it is for a new problem."),
        ("new problem --split test", "--split cannot be used here: it goes with --dataset."),
        ("new dataset table.csv --from squid", "'squid' is not one of 'lines'"),
    ],
)
def test_a_wrong_call_says_what_to_do_and_changes_nothing(desk, monkeypatch, line, said):
    monkeypatch.chdir(desk)
    before = contents(desk)
    result = cli(*line.split(), "--format", "json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr
    assert contents(desk) == before


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("new solution --metric f1", "--metric is ignored: it is for a new problem or evaluator."),
        (f"freeze {CLAIM} --id https://lab.test/b", "--id is ignored: it goes with --amend."),
    ],
)
def test_an_option_without_effect_is_warned_of(desk, monkeypatch, line, said):
    monkeypatch.chdir(desk)
    result = cli(*line.split())
    assert (result.exit_code, result.stderr) == (0, f"warning: {said}\n")


def test_outputs_that_lack_a_record_are_told_how_to_count(desk, tmp_path):
    header, lost, *rest = (desk / "run/outputs/predictions.csv").read_text().splitlines()
    key = lost.split(",")[0]

    def judged(name, *rows):
        outputs = write(tmp_path / f"{name}.csv", "\n".join([header, *rows, ""]))
        return ct.reproduce(desk / CLAIM, tmp_path / name, outputs=outputs)

    short = judged("short", *rest)
    assert short.verdict == "incomplete"
    assert f'such as "{key}". Every record needs a row' in short.axes["artifacts"].reason
    assert judged("mended", f"{key},", *rest).axes["artifacts"].status == "pass"


def test_a_failed_write_names_the_users_file_and_keeps_its_text(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write(tmp_path / "card.jsonld", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as caught:
        write_text(path, "new")
    assert explained(caught.value).startswith(f"{path}: No space left on device. Free some space")
    assert contents(tmp_path) == {path: b"old"}


def test_an_endpoint_in_the_environment_is_used_only_for_a_named_model(desk, monkeypatch):
    with fake_model({"findings": [], "refuted": []}) as (model, asked):
        monkeypatch.setenv("CT_MODEL_URL", model.url)
        assert (cli("audit", desk / "run").exit_code, len(asked)) == (0, 0)
        report = json.loads(cli("audit", desk / "run", "--model", "m", "--format", "json").stdout)
    assert report["usage"]["calls"] == len(asked) > 0


def test_a_closed_pipe_ends_quietly_and_is_not_a_failed_check():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "croissant_tasks", "completion", "bash"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=installed())
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
