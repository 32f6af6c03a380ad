"""Ids and keys that are hashes, with the values that version 0.1.0 gave. Users have stored them."""

import json
import re
from pathlib import Path

from projects import LAB, code, write

import croissant_tasks as ct

STORED = Path(__file__).with_name("stored") / "0.1.0"
TABLE = """model,task,dataset,split,metric,score,unit,stderr,shots,date,source,seed,version
Zoë's,Riddles,lab/riddles,test,accuracy,64.0,percent,0.5,5,2026-01-02,Table 1,3,v2
"""
RESULTS = {
    "results": {"riddles": {"acc,none": 0.25, "acc_stderr,none": 0.01}},
    "configs": {"riddles": {"dataset_path": "lab/riddles", "dataset_name": "easy"}},
    "versions": {"riddles": 1.0},
    "higher_is_better": {"riddles": {"acc": True}},
    "config": {"model": "hf", "model_args": "pretrained=lab/tiny,revision=abc", "random_seed": 7},
    "date": 1767225600,
}


def imported_ids(tmp_path, file, form):
    ct.import_files(file, form, out=tmp_path / form)
    text = "".join(path.read_text() for path in (tmp_path / form).iterdir())
    return sorted(set(re.findall(r"imported/((?:result|system)/[\w-]+)", text)))


def records(catalog):
    rows = catalog.query("SELECT ?record { ?s ix:score ?record }").rows
    found = (json.loads(row["record"]) for row in rows)
    return [record for record in found if record["origin"].startswith("urn:uuid:")]


def test_imported_scores_and_systems_keep_their_ids(tmp_path):
    assert imported_ids(tmp_path, write(tmp_path / "t.csv", TABLE), "csv") == [
        "result/c9b3501c5dc91aa207ddd8eb",
        "system/zo-s-8de72ef1a522",
    ]
    results = write(tmp_path / "results.json", RESULTS)
    assert imported_ids(tmp_path, results, "lm-eval-results") == [
        "result/0d208fa09a161595f4896ec9",
        "system/lab-tiny-5c140c4879a9",
    ]


def test_a_command_evaluator_keeps_its_version_and_label(project, catalog):
    project.program("print('{\"value\": 0.75}')", "judge")
    write(project.folder / "judge" / "Zoë's notes.txt", "")
    evaluator = project.evaluator | {"implementation": code("judge")}
    ct.reproduce(project.frozen(evaluator=evaluator), project.out, catalog=catalog)
    assert ct.load_card(project.path).contracts[0].evaluator.version == "262ed0b5be42"
    assert catalog.leaderboard(LAB + "sizes")[0].setting["evaluator"] == "command 992aa97f6531"


def test_a_built_in_evaluator_and_a_run_of_two_stages_keep_their_keys(project, catalog):
    evaluator = project.evaluator | {"metric": "f1", "parameters": {"positive": "big"}}
    evaluator |= {"groupField": "split", "filter": {"split": "test"}, "fillValue": "small"}
    stages = [{"name": "warm", "command": ["true"]}, {"name": "predict"}]
    ct.reproduce(project.frozen(evaluator=evaluator, stages=stages), project.out, catalog=catalog)
    (record,) = (found for found in records(catalog) if found["task"] == LAB + "sizes")
    assert (record["setting"]["evaluator"], record["code"]) == (
        "built-in 14c28347a6fd",
        "83ac023df185",
    )


def test_the_stored_runs_keep_their_keys(catalog):
    catalog.add([STORED / "project/claim.jsonld", STORED / "run"])
    (record,) = (found for found in records(catalog) if found["task"] == LAB + "sizes")
    assert (record["setting"]["evaluator"], record["code"]) == (
        "built-in 927ce9d23fb0",
        "81bfb9c5fa08",
    )
