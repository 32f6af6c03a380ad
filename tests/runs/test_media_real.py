"""The manual's walk-through of speech, as written, with the real model on a stand-in folder."""

import csv
import json
import os
import re
import subprocess
from pathlib import Path

import jiwer
import numpy as np
import pytest
from outside import ROOT, in_ci, needs
from projects import installed
from scipy.io import wavfile

import croissant_tasks as ct

(SPEECH,) = re.findall(r"(?ms)^```console\n(.*?)^```", (ROOT / "docs/media.md").read_text())


def follow(commands, folder):
    python = os.environ.get("HARNESS_PYTHON")
    needs(python, "a Python with transformers and pillow, named by HARNESS_PYTHON")
    variables = installed() | {"VIRTUAL_ENV": str(Path(python).parents[1])}
    (work := folder / "work").mkdir()
    done = subprocess.run(
        ["bash", "-ec", commands], cwd=work, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
    verdict = ct.verify(work / "runs/first", contract=work / "claim.jsonld")
    assert verdict.verdict == "verified"
    with (work / "runs/first/outputs/predictions.csv").open() as file:
        said = {row["id"]: row["prediction"] for row in csv.DictReader(file)}
    truths = map(json.loads, (work / "runs/first/truth.jsonl").read_text().splitlines())
    return verdict.score.value, [(truth, said[truth["id"]]) for truth in truths]


@in_ci
def test_whisper_gets_a_folder_of_wav_files_and_the_word_errors_of_jiwer(tmp_path):
    (folder := tmp_path / "free-spoken-digit-dataset/recordings").mkdir(parents=True)
    for digit in (1, 2):
        tone = 8000 * np.sin(np.arange(4000) * digit / 5)
        wavfile.write(folder / f"{digit}_tone_0.wav", 8000, tone.astype(np.int16))
    score, pairs = follow(SPEECH, tmp_path)
    truths = [truth["transcript"] for truth, _ in pairs]
    heard = [jiwer.RemovePunctuation()(text.lower()) for _, text in pairs]
    assert sorted(truths) == ["one", "two"] and all(text.strip() for _, text in pairs)
    assert score == pytest.approx(jiwer.wer(truths, heard))
