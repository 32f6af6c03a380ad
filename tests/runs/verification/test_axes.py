"""Judging is pure, so these tests build a contract, a record and observations in memory."""

from dataclasses import replace
from pathlib import Path

import pytest

import croissant_tasks as ct
from croissant_tasks.base.digests import file_list
from croissant_tasks.cards.model.run import RunSystem, StageRecord
from croissant_tasks.cards.model.solution import Stage
from croissant_tasks.contracts.frozen import FrozenContract, HiddenContract
from croissant_tasks.runs.folder import Damage
from croissant_tasks.runs.verification.axes import Observed, judge

ID = "https://lab.example/claim"
PREDICTIONS = "outputs/predictions.csv"
SCORE = ct.Score("accuracy", 0.75, "fraction", 4)
TRAIN = StageRecord(
    name="train",
    command=("fit",),
    started_at="10:00",
    ended_at="10:01",
    exit_code=0,
    seconds=30,
    cpu_seconds=30,
    peak_memory=600,
    peak_storage=1,
    generated={"outputs/model": "m"},
)
PREDICT = replace(
    TRAIN,
    name="predict",
    command=("go",),
    started_at="10:01",
    ended_at="10:02",
    used={"outputs/model": "m"},
    generated={PREDICTIONS: "p"},
)
FILES = {"contract.jsonld": "c", "truth.jsonl": "t", "inputs/test.jsonl": "r", "code/go": "g"}
FILES |= {"outputs/model": "m", PREDICTIONS: "p"}
SYSTEM = RunSystem(None, "mine", (ID,), (Stage("train", ("fit",)), Stage("predict", ("go",))))
RUN = ct.Run(
    folder=Path("nowhere"),
    id="urn:run",
    contract=ID,
    contract_hash="h",
    task="urn:task",
    system=SYSTEM,
    status="finished",
    engine="local",
    seed=0,
    started_at="10:00",
    stages=(TRAIN, PREDICT),
    files=FILES,
    score=SCORE,
)


def contract(**changes):
    hashes = {"truthHash": "t", "recordsHash": "r", "unlabelledHash": "u"}
    data = {
        "@id": ID,
        "@type": "Contract",
        "dataScope": {"name": "test", **hashes},
        "evaluator": {"metric": "accuracy"},
        "implementation": {"command": "go", "files": file_list({"go": "g"})},
        "stages": [
            {"name": "train", "command": "fit", "delivers": "model"},
            {"name": "predict", "delivers": "predictions.csv"},
        ],
        "budget": {"wallTime": "PT1M", "memory": "1 KB", "cpus": 2},
        "referenceScore": {"value": 75, "unit": "percent"},
    }
    return FrozenContract.of(ct.Card.from_dict(data | changes))


def judged(terms=None, seen=None, **run):
    """The verdict, and each axis that does not pass."""
    observed = Observed(**{"replayed": SCORE, **(seen or {})})
    axes = judge(terms or contract(), replace(RUN, **run), observed)
    return ct.Verdict(axes).verdict, {n: a.status for n, a in axes.items() if a.status != "pass"}


def test_an_honest_run_at_the_very_limit_of_its_time_is_reproduced():
    assert judged() == ("reproduced", {})


@pytest.mark.parametrize("name", ["truth.jsonl", "inputs/test.jsonl", "code/go", "outputs/model"])
def test_a_file_that_is_not_the_pinned_one_is_invalid(name):
    assert judged(files=FILES | {name: "other"}) == ("invalid", {"evidence": "fail"})


def test_held_out_labels_must_be_absent_from_the_inputs():
    scope = {"name": "test", "truthHash": "t", "recordsHash": "r", "unlabelledHash": "u"}
    terms = contract(dataScope=scope | {"heldOut": True})
    assert judged(terms) == ("invalid", {"evidence": "fail"})
    assert judged(terms, files=FILES | {"inputs/test.jsonl": "u"}) == ("reproduced", {})


@pytest.mark.parametrize(
    ("change", "axis"),
    [
        ({"exit_code": 1}, "stages"),
        ({"command": ("cheat",)}, "stages"),
        ({"started_at": "09:00"}, "stages"),
        ({"used": {}}, "stages"),
        ({"seconds": 30.1}, "budget"),
        ({"peak_memory": 1001}, "budget"),
        ({"cpus": 3}, "budget"),
    ],
)
def test_a_stage_that_breaks_the_contract_makes_the_run_incomplete(change, axis):
    stages = (TRAIN, replace(PREDICT, **change))
    assert judged(stages=stages) == ("incomplete", {axis: "fail"})


def test_a_changed_output_is_bad_evidence_and_a_missing_one_is_also_undelivered():
    changed, missing = ({"damaged": {PREDICTIONS: d}} for d in (Damage.CHANGED, Damage.MISSING))
    assert judged(seen=changed) == ("invalid", {"evidence": "fail"})
    assert judged(seen=missing) == ("invalid", {"evidence": "fail", "artifacts": "fail"})


def test_missing_predictions_make_the_run_incomplete():
    seen = {"replayed": replace(SCORE, missing=1)}
    assert judged(seen=seen) == ("incomplete", {"artifacts": "fail"})


def test_a_reported_score_may_differ_only_in_its_last_bits():
    assert judged(score=replace(SCORE, value=0.75 + 1e-15)) == ("reproduced", {})
    assert judged(score=replace(SCORE, value=0.750001)) == ("invalid", {"replay": "fail"})


def test_outputs_made_elsewhere_are_unverified():
    unknown = {"stages": "unknown", "budget": "unknown"}
    assert judged(engine="external", stages=()) == ("unverified", unknown)


def test_a_score_outside_the_tolerance_differs():
    terms = contract(referenceScore={"value": 76, "unit": "percent"})
    assert judged(terms) == ("differs", {"reference": "fail"})


def test_a_new_system_is_not_compared_with_the_reference():
    system = replace(SYSTEM, id="urn:other", reproduces=())
    assert judged(system=system) == ("verified", {"reference": "unknown"})


def test_a_hidden_reference_is_not_compared():
    terms = contract(referenceScore={"commitment": "x"})
    assert isinstance(terms, HiddenContract)
    unlabelled = FILES | {"inputs/test.jsonl": "u"}
    assert judged(terms, files=unlabelled) == ("verified", {"reference": "unknown"})
