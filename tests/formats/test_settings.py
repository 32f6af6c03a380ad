"""What keeps imported scores apart, what is no score, and which files a folder import reads."""

import json
import struct
import zipfile
import zlib

import pyarrow as pa
import pytest
from projects import reported, write

import croissant_tasks as ct
from croissant_tasks.cards.identity import Links
from croissant_tasks.catalog.reports.leaderboard import boards
from croissant_tasks.formats import registry
from croissant_tasks.formats.model import Given
from croissant_tasks.results.model import ReportedScore
from croissant_tasks.results.reported import reported_scores

BOARD, ROW, NOTHING = "another board", "another row", "nothing"


def harness(args="", task=None, results=None, **config):
    args = args if isinstance(args, dict) else f"pretrained=m,{args}"
    return {
        "results": {"t": results or {"acc,none": 0.5}},
        "configs": {"t": task or {}},
        "config": {"model_args": args, **config},
    }


def neox(**args):
    return harness({"load": "/runs/a", "iteration": 1000, "config_files": {"a.yml": ""}, **args})


def log(score=None, top=None, **run):
    scores = [{"name": "s", "metrics": {"accuracy": {"value": 0.5}}, **(score or {})}]
    run = {"task": "t", "model": "m", **run}
    return {"status": "success", "eval": run, "results": {"scores": scores}, **(top or {})}


def record(model=None, data=None, **config):
    result = {"evaluation_name": "t", "source_data": data, "score_details": {"score": 0.5}}
    result["metric_config"] = {"metric_id": "f1", **config}
    return {"model_info": {"id": "lab/m", **(model or {})}, "evaluation_results": [result]}


def mteb(row=None, **top):
    return {"task_name": "t", "scores": {"test": [row or {"accuracy": 0.5}]}, **top}


def model_card(metric=None, **dataset):
    metrics = [{"type": "f1", "value": 1, **(metric or {})}]
    results = [{"dataset": {"type": "lab/d", **dataset}, "metrics": metrics}]
    return f"---\n{json.dumps({'model-index': [{'name': 'm', 'results': results}]})}\n---\n"


def hub_entry(**entry):
    return [{"dataset": {"id": "lab/d", "task_id": "t"}, "value": 1, **entry}]


def pwc(**row):
    sota = {"rows": [{"model_name": "m", "metrics": {"F1": "1"}, **row}]}
    return [{"task": "t", "datasets": [{"dataset": "d", "sota": sota}]}]


def table(heading="notes", cell=""):
    return f"model,task,accuracy,{heading}\nm,t,0.5,{cell}\n"


def judged(name):
    return record(llm_scoring={"judges": [{"model_info": {"id": name}}], "input_prompt": "p"})


def graded(**model):
    return log(model_roles={"grader": {"model": "g", **model}})


def read(tmp_path, format, content, name="file.txt"):
    found = registry.module(format).read(write(tmp_path / name, content), Given())
    return [score for score in found if isinstance(score, ReportedScore)]


def imported(tmp_path, format, *contents, **options):
    paths = [write(tmp_path / f"{n}.txt", content) for n, content in enumerate(contents)]
    done = ct.import_files(paths, format, out=tmp_path / "out", **options)
    cards = map(ct.load_card, (tmp_path / "out").iterdir())
    return done, [score for card in cards for score in reported_scores(card, Links(None))]


PAIRS = {
    "lm-eval-results": [
        (neox(), neox(iteration=2000), ROW),
        (neox(), neox(load="/runs/b"), ROW),
        (neox(eval_results_prefix="a"), neox(eval_results_prefix="a-deduped"), ROW),
        (neox(wandb_group="x", world_size=8), neox(wandb_group="y", world_size=16), NOTHING),
        (harness("dtype=float16"), harness("dtype=bfloat16"), ROW),
        (harness(), harness("enable_thinking=False"), ROW),
        (harness(), harness("unheard_of=3"), ROW),
        (
            harness("add_bos_token=True"),
            harness({"pretrained": "m", "add_bos_token": True}),
            NOTHING,
        ),
        (harness(), harness("dtype=auto,revision=None,device_map=auto,api_key=k"), NOTHING),
        (harness(), harness(batch_size=8, device="cuda:1", use_cache="db"), NOTHING),
        (harness(), harness(description_dict={"t": "Be brief."}), BOARD),
        (*(harness(task={"doc_to_text": text}) for text in ("Q: {{q}}", "Q: {{q}}\n")), BOARD),
        (harness(), harness(task={"target_delimiter": ""}), BOARD),
        (harness(), harness(task={"target_delimiter": " ", "repeats": 1, "tag": ["x"]}), NOTHING),
        (harness(), harness(task={"metadata": {"pretrained": "m"}}), NOTHING),
        (*(harness(task={"process_docs": f"<function f at 0x{n}>"}) for n in "1a"), NOTHING),
        (*(harness(task={"generation_kwargs": {"until": [s]}}) for s in ("\n", "\n\n")), BOARD),
    ],
    "inspect-log": [
        (*(log({"params": {"model": name}}) for name in "ab"), BOARD),
        (graded(), graded(model="h"), BOARD),
        (graded(), graded(config={"temperature": 1}), BOARD),
        (graded(), graded(config={"max_connections": 9}, base_url="elsewhere"), NOTHING),
        (*(log({"name": "model_graded_qa"}, model=name) for name in "ab"), BOARD),
        (log(), log(config={"message_limit": 30}), BOARD),
        (log(), log(config={"unheard_of": 1}), BOARD),
        (log(config={"limit": [0, 10]}), log(config={"limit": [10, 20]}), BOARD),
        (log(), log(top={"invalidated": True}), BOARD),
        (log(), log(config={"log_images": True, "max_tasks": 4}, run_id="r"), NOTHING),
        (*(log(sandbox={"type": "docker", "config": path}) for path in "ab"), NOTHING),
        (log(), log(model_args={"torch_dtype": "float16"}), ROW),
    ],
    "every-eval-ever": [
        (*(record({"additional_details": {"precision": p}}) for p in ("4bit", "float16")), ROW),
        (record(), record({"additional_details": {"params_billions": 8}}), NOTHING),
        (record(), record({"inference_platform": "unknown", "developer": "lab"}), NOTHING),
        (judged("a"), judged("b"), BOARD),
        (record(), record(data={"samples_number": 100}), BOARD),
        (record(), record(additional_details={"prompt_style": "5-shot"}), BOARD),
    ],
    "mteb": [
        (mteb(), mteb(dataset_revision="None"), NOTHING),
        (mteb(), mteb(evaluation_time=3, kg_co2_emissions=0.1), NOTHING),
        (mteb(), mteb(first_stage="bm25"), BOARD),
        (mteb(), mteb({"accuracy": 0.5, "pooling": "mean"}), BOARD),
    ],
    "hf-model-index": [
        (model_card(), model_card(revision="None", split="None", config="None"), NOTHING),
        (model_card(), model_card(num_few_shot=5), BOARD),
        (model_card(), model_card({"average": "macro"}), BOARD),
    ],
    "hf-eval-results": [
        (hub_entry(), hub_entry(notes="Judged by another model."), BOARD),
        (hub_entry(), hub_entry(shots=5), BOARD),
    ],
    "pwc": [(pwc(), pwc(ensemble=True), BOARD), (pwc(), pwc(model_links=[{"url": "u"}]), NOTHING)],
    "csv": [
        (table("prompt", "direct"), table("prompt", "steps"), BOARD),
        (table("temperature", "0"), table("temperature", "0.7"), BOARD),
        (table("temperature", "1"), table("Temperature", "1.0"), NOTHING),
        (table(), table("notes", "with tools"), BOARD),
        (table("precision", "fp16"), table("precision", "int8"), ROW),
        (table("License", "MIT"), table("Organization", "Lab"), NOTHING),
        (table(), table("revision", "N/A"), NOTHING),
    ],
}


@pytest.mark.parametrize(
    ("format", "one", "other", "effect"),
    [
        pytest.param(format, *pair, id=f"{format}-{number}")
        for format, pairs in PAIRS.items()
        for number, pair in enumerate(pairs)
    ],
)
def test_a_setting_keeps_scores_apart_unless_it_is_harmless(tmp_path, format, one, other, effect):
    (first,), (second,) = read(tmp_path, format, one), read(tmp_path, format, other)
    same_board = (first.setting, first.harness) == (second.setting, second.harness)
    found = BOARD if not same_board else ROW if first.system != second.system else NOTHING
    assert found == effect


def test_two_checkpoints_that_tie_are_two_rows_of_one_board(tmp_path):
    done, scores = imported(tmp_path, "lm-eval-results", neox(), neox(iteration=2000), neox())
    (board,) = boards(scores, {})
    assert [entry.system.split()[:4] for entry in board.entries] == [
        ["/runs/a", "@", "step", "1000"],
        ["/runs/a", "@", "step", "2000"],
    ]
    assert (done.scores, done.known) == (2, 1)
    assert any("a repeat" in note and "2.txt" in note for note in done.notes)


def test_a_tie_between_files_that_name_no_system_loses_neither(tmp_path):
    files = hub_entry(), hub_entry() + hub_entry(value=2)
    assert imported(tmp_path, "hf-eval-results", *files)[0].scores == 3
    assert ct.import_files(tmp_path / "1.txt", "hf-eval-results", out=tmp_path / "out").known == 2
    assert len(imported(tmp_path, "hf-eval-results", *files)[1]) == 3


def test_steps_tell_apart_the_rows_of_one_model(tmp_path):
    scores = read(tmp_path, "csv", "model,step,task,f1\nm,100,t,0.5\nm,200,t,0.5\n")
    assert [score.system.version for score in scores] == ["step=100", "step=200"]


def test_stop_sequences_keep_their_white_space(tmp_path):
    until = {"generation_kwargs": {"until": ["\n\n", "\nQ:"]}}
    (score,) = imported(tmp_path, "lm-eval-results", harness(task=until))[1]
    assert json.loads(score.setting["generation"]) == {"until": ["\n\n", "\nQ:"]}
    task = {"task": "t", "target_delimiter": "", **until}
    ct.import_files(write(tmp_path / "t.yaml", task), "lm-eval-task", out=tmp_path / "task")
    (card,) = (tmp_path / "task").iterdir()
    assert json.loads(card.read_text())["protocol"] == {"target_delimiter": "", **until}


def test_results_with_a_row_for_each_prompt_are_read(tmp_path):
    rows = {f"t+{p}": {"task_name": "t", "prompt_name": p, "em": 0.5} for p in "ab"}
    scores = read(tmp_path, "lm-eval-results", {"results": [*rows.values()], "table_results": rows})
    assert [(s.setting.task.name, s.metric, s.setting.protocol) for s in scores] == [
        ("t", "em", '{"prompt": "a"}'),
        ("t", "em", '{"prompt": "b"}'),
    ]


OWN_BLEU = {"metric_list": [{"metric": "bleu", "aggregation": "mean"}]}


@pytest.mark.parametrize(
    ("format", "content", "units"),
    [
        ("lm-eval-results", harness(results={"bypass,none": 999, "acc,none": 1}), ["fraction"]),
        ("lm-eval-results", harness(results={"bleu": 0.8, "chrf": 9, "ter": 140}), ["percent"] * 3),
        ("lm-eval-results", harness(task=OWN_BLEU, results={"bleu": 0.8}), [None]),
        ("lm-eval-results", harness(results={"f1": 0.9, "HasAns_f1": 0.4}), ["percent"] * 2),
        ("lm-eval-results", harness(results={"em": 0.9, "f1": 12}), [None, None]),
        ("mteb", mteb({"r2": -3, "mse": 0.2, "zing": 0.5}), ["fraction", None, None]),
        ("mteb", mteb({"mae": 0.2, "main_score": 0.2}), [None, None]),
        ("mteb", mteb({"ndcg_at_1": 0.9, "ndcg_at_10": 12}), [None, None]),
        ("mteb", mteb({"map_at_1": 1.0000001, "nauc_map_at_1_max": 7}), ["fraction"] * 2),
        ("inspect-log", log({"scored_samples": 0}), []),
        ("inspect-log", log({"metrics": {"accuracy": {"value": 73.5}}}), [None]),
    ],
)
def test_a_known_scale_is_used_and_a_placeholder_is_no_score(tmp_path, format, content, units):
    assert [score.unit for score in read(tmp_path, format, content)] == units


def test_a_direction_that_contradicts_the_metric_is_not_believed(tmp_path):
    upward = {"higher_is_better": {"t": {"ter": True}}}
    files = [harness({"pretrained": f"m{v}"}, results={"ter": v}) | upward for v in (40, 90)]
    done, scores = imported(tmp_path, "lm-eval-results", *files)
    assert any('a higher "ter" is better' in note for note in done.notes)
    assert [entry.system for entry in boards(scores, {})[0].entries] == ["m40", "m90"]


def test_an_import_and_a_board_note_mixed_releases_of_a_harness(tmp_path):
    files = mteb(mteb_version="1.12.0"), mteb({"accuracy": 0.6}, mteb_version="2.1.0")
    done, scores = imported(tmp_path, "mteb", *files)
    assert any("1.12.0, 2.1.0" in note for note in done.notes)
    (board,) = boards(scores, {})
    assert any("1.12.0, 2.1.0" in note for note in board.notes)


def eval_file(path, method, name="header.json"):
    """For Zstandard, the packed bytes are stored, and both of the zip's headers are then corrected."""
    text = json.dumps(log()).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_STORED if method == 93 else method) as archive:
        archive.writestr(name, pa.compress(text, "zstd", asbytes=True) if method == 93 else text)
    data = bytearray(path.read_bytes())
    for at in (8, data.rindex(b"PK\1\2") + 10) if method == 93 else ():
        struct.pack_into("<H", data, at, method)
        struct.pack_into("<I", data, at + 6, zlib.crc32(text))
        struct.pack_into("<I", data, at + 14, len(text))
    path.write_bytes(data)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, 93])
def test_a_folder_import_reads_eval_files_and_names_what_it_passes_over(tmp_path, method):
    write(tmp_path / "logs/samples.jsonl", "{}")
    write(tmp_path / "logs/UPPER.JSON", log(model="other"))
    eval_file(tmp_path / "logs/done.eval", method)
    eval_file(tmp_path / "logs/running.eval", method, "_journal/start.json")
    (tmp_path / "logs/linked").symlink_to(tmp_path)
    done = ct.import_files(tmp_path / "logs", "inspect-log", out=tmp_path / "out")
    assert done.scores == 2
    assert all(name in " ".join(done.notes) for name in ("samples.jsonl", "running.eval", "linked"))


def test_a_damaged_eval_file_is_named(tmp_path):
    with pytest.raises(ct.InputError, match=r"cut\.eval: this is no Inspect log"):
        read(tmp_path, "inspect-log", "PK", "cut.eval")


@pytest.mark.parametrize("format", ["every-eval-ever", "mteb", "hf-model-index", "hf-eval-results"])
def test_an_export_says_that_it_drops_seeds(format):
    assert "seeds" in " ".join(ct.export_scores([reported("m", 0.5, seed=3)], to=format).notes)


@pytest.mark.parametrize(("heading", "count"), [("beam size", 2), ("Model size (B)", 1)])
def test_a_size_keeps_scores_apart_unless_it_is_the_models(tmp_path, catalog, heading, count):
    text = f"model,task,metric,value,{heading}\na,wmt,bleu,20,1\nb,wmt,bleu,30,5\n"
    ct.import_files(write(tmp_path / "t.csv", text), "csv", catalog=catalog)
    assert len(catalog.leaderboard("wmt", reported=True)) == count


@pytest.mark.parametrize(
    ("about", "source"),
    [
        ({"source_name": "Board", "source_organization_name": "Lab"}, "Board"),
        ({"source_organization_name": "Lab"}, "Lab"),
        ({"source_organization_name": "unknown"}, None),
    ],
)
def test_a_record_that_names_no_source_cites_its_organisation(tmp_path, about, source):
    (score,) = read(tmp_path, "every-eval-ever", record() | {"source_metadata": about})
    assert score.setting.source == source


@pytest.mark.parametrize(
    "args",
    [
        *({key: "hunter2"} for key in ("aws_session_token", "azure_ad_token", "aws_access_key_id")),
        {"client": {"retry": [{"api_key": "hunter2"}]}},
    ],
)
def test_no_credential_of_a_model_is_stored(tmp_path, args):
    files = [
        ("inspect-log", log(model_args=args | {"eos_token": "end"})),
        ("inspect-log", graded(args=args | {"eos_token": "end"})),
        ("lm-eval-results", harness({"pretrained": "m", "eos_token": "end", **args})),
    ]
    for format, content in files:
        found = repr(read(tmp_path, format, content))
        assert ("hunter2" in found, "eos_token=end" in found) == (False, True)


@pytest.mark.parametrize(
    ("written", "day"),
    [
        *((time, "2023-11-26") for time in (1701011234.5, 1701011234567, "2023-11-26T15:07:14Z")),
        ("170101123456", None),
    ],
)
def test_a_time_is_read_as_its_day_or_not_at_all(tmp_path, written, day):
    assert read(tmp_path, "mteb", mteb(date=written))[0].setting.date == day
