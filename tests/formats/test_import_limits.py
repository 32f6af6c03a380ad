"""The limits of docs/limits.md on files to import and on logs. Slow ones are lowered first."""

import json
import os
import zipfile

import pytest
from inspect_logs import saved, scored, small_log
from lm_eval_logs import Log, sums
from projects import write

import croissant_tasks as ct
from croissant_tasks.formats import json_yaml
from croissant_tasks.formats.inspect_ai import eval_file, json_log
from croissant_tasks.formats.lm_eval import samples


def grown(path, mebibytes):
    """A sparse file, which takes no room."""
    os.truncate(path, mebibytes * 2**20 + 1)
    return path


@pytest.mark.parametrize(
    ("format", "limit"),
    [("mteb", 512), ("lm-eval-task", 16), ("hf-model-index", 16), ("openml-task", 16)],
)
def test_a_file_that_is_too_large_is_not_read(tmp_path, format, limit):
    with pytest.raises(ct.InputError, match=f"larger than {limit} MiB"):
        ct.import_files(grown(write(tmp_path / "f", ""), limit), format, out=tmp_path / "out")


ALIASES = "a: &a [1, 1, 1, 1, 1, 1]\nb: &b [*a, *a, *a, *a, *a, *a]\nc: [*b, *b, *b, *b, *b, *b]"


@pytest.mark.parametrize("text", ["[" * 66 + "]" * 66, ALIASES], ids=["levels", "values"])
def test_yaml_that_is_too_deep_or_unfolds_too_far_is_refused(tmp_path, monkeypatch, text):
    monkeypatch.setattr(json_yaml, "_MAX_YAML_VALUES", 200)
    with pytest.raises(ct.InputError, match=r"more than 64 levels.*more than 200 values"):
        ct.import_files(write(tmp_path / "t.yaml", text), "lm-eval-task", out=tmp_path / "out")


def test_a_task_includes_twenty_files_and_no_more(tmp_path):
    for number in range(21):
        write(tmp_path / f"{number}.yaml", f"task: t\ninclude: {number + 1}.yaml")
    write(tmp_path / "21.yaml", "task: t")
    assert ct.import_files(tmp_path / "1.yaml", "lm-eval-task", out=tmp_path / "out").cards
    with pytest.raises(ct.InputError, match="over 20 files"):
        ct.import_files(tmp_path / "0.yaml", "lm-eval-task", out=tmp_path / "out")


def test_a_sample_of_lm_eval_that_is_too_large_is_refused(tmp_path, monkeypatch):
    folder = Log(tmp_path / "log", sums=sums()).save()
    (file,) = tmp_path.glob("log/samples_*")
    monkeypatch.setattr(samples, "MAX_LINE_BYTES", 2**20)
    with pytest.raises(ct.InputError, match=r"jsonl:1: the line is over 1 MiB"):
        ct.replay(grown(write(file, "{"), 1).parent, tmp_path / "out")
    grown(write(file, "["), 512)
    with pytest.raises(ct.InputError, match=r"jsonl: the file is larger than 512 MiB"):
        ct.replay(folder, tmp_path / "out")


def test_a_sample_of_inspect_that_is_too_large_is_refused(tmp_path, monkeypatch):
    for module in (json_log, eval_file):
        monkeypatch.setattr(module, "MAX_BYTES", 2**20)
    log = small_log([("4", "4" * 2**21, "4", "C")])
    with pytest.raises(ct.InputError, match="one sample is larger than 1 MiB"):
        scored(saved(log, tmp_path))
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("samples/1_epoch_1.json", json.dumps(log.pop("samples")[0]))
        archive.writestr("header.json", json.dumps(log))
    with pytest.raises(ct.InputError, match=r"1_epoch_1\.json is larger than 1 MiB"):
        scored(tmp_path / "log.eval")
