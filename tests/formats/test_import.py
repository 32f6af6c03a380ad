import hashlib
import json
import shutil

import pytest
import yaml
from outside import SHARED, in_ci, needs_shared, shared_table
from projects import cli, ranking, write

import croissant_tasks as ct
from croissant_tasks.cards.identity import Links
from croissant_tasks.catalog.reports.comparability import setting_key
from croissant_tasks.results.reported import reported_scores

FORMATS = SHARED / "formats"
MODEL_CARD = """---
model-index:
- name: tiny
  results:
  - task: {type: tagging}
    dataset: {type: org/notes, name: Notes, config: en, split: test, revision: 1234e5}
    metrics: [{type: f1, value: 0.80}, {type: reward, value: 197.02 +/- 73.63}]
  - dataset: {type: org/notes, config: en, split: validation}
    metrics: [{type: f1, value: 0.9}]
---
Text.
"""
LONG = "model,task,metric,value,date\nA,T,accuracy,85.3,2025-03-14\nB,T,accuracy,70.0,2025-03-14\n"


# Metrics that only a record's description names.
DESCRIBED = {"every-eval-ever/v0.2.0-open-llm.json": {"IFEval": "Accuracy"}}


@pytest.fixture
def imported(catalog, tmp_path):
    def run(name, content, format, **options):
        done = ct.import_files(
            write(tmp_path / name, content), format, catalog=catalog.folder, **options
        )
        return done, [score for score in catalog.scores() if "/imported/" in score.origin]

    return run


def test_a_model_card_keeps_splits_digits_and_its_source(imported, catalog):
    done, scores = imported("README.md", MODEL_CARD, "hf-model-index")
    assert sorted(
        (s.metric, s.text, s.setting["split"], s.setting.get("version")) for s in scores
    ) == [
        ("f1", "0.80", "test", "1234e5"),
        ("f1", "0.9", "validation", None),
        ("reward", "197.02 +/- 73.63", "test", "1234e5"),
    ]
    assert [task.name for task in catalog.list(dataset="org/notes")] == ["org/notes"]
    origin = catalog.query("SELECT ?hash { ?card prov:wasDerivedFrom/sc:sha256 ?hash }").rows
    assert origin == [{"hash": hashlib.sha256(MODEL_CARD.encode()).hexdigest()}]
    again, same = imported("other/README.md", MODEL_CARD + "More text.", "hf-model-index")
    assert (done.scores, again.scores, again.known, again.cards, same) == (3, 0, 3, (), scores)


def test_a_table_that_grew_adds_only_its_new_rows(imported, catalog):
    imported("r.csv", LONG, "csv")
    done, scores = imported("r.csv", LONG + "A,T,f1,60,2025-03-14\nB,T,accuracy,71,\n", "csv")
    assert (done.scores, done.known, len(scores)) == (2, 2, 4)
    assert [conflict.subject for conflict in catalog.conflicts()] == ["B"]


def test_lm_eval_keeps_filters_apart_and_invents_no_error(imported, catalog):
    results = (
        '{"acc,none": NaN, "f1,none": 0.057, "f1_stderr,none": "N/A", "em,strict": 0.77, '
        '"em,loose": 0.78, "em_stderr,loose": "0.01"}'
    )
    done, scores = imported(
        "r.json", f'{{"results": {{"t": {results}}}}}', "lm-eval-results", system="m"
    )
    assert sorted((s.system, s.value, s.uncertainty) for s in scores) == [
        ("m", 0.057, None),
        ("m", 0.77, None),
        ("m", 0.78, 0.01),
    ]
    assert "missing or not a finite number" in done.notes[0]
    assert [
        len(board.entries) for board in catalog.leaderboard("t", reported=True, metric="em")
    ] == [1, 1]
    json.loads(
        cli(
            "catalog",
            "leaderboard",
            "t",
            "--reported",
            "--format",
            "json",
            "--catalog",
            catalog.folder,
        ).stdout,
        parse_constant=pytest.fail,
    )


def test_a_task_definition_takes_over_from_a_stub_and_runs_nothing(imported, catalog, tmp_path):
    imported(
        "r.json", {"results": {"t": {"zing": 2, "zing_stderr": 1}}}, "lm-eval-results", system="m"
    )
    write(
        tmp_path / "_base",
        "dataset_path: org/d\nvalidation_split: dev\nprocess_docs: !function os.abort\nnum_fewshot: 0",
    )
    imported(
        "t.yaml",
        "include: _base\ntask: t\nnum_fewshot: 5\nmetric_list: [{metric: zing, higher_is_better: false}]",
        "lm-eval-task",
    )
    card = ct.load_card("t", catalog=catalog.folder).to_dict()
    assert (
        card["dataScope"]["split"],
        card["protocol"]["shots"],
        card["protocol"]["process_docs"],
    ) == ("dev", 5, "!function os.abort")
    assert catalog.leaderboard("t", reported=True)[0].lower_is_better is True
    assert catalog.verify().passed


OWN = {
    "mteb": (
        {"mteb_dataset_name": "Cmnli", "validation": {"cos_sim": {"ap": 0.72}}},
        ("cos_sim.ap", 0.72, {"split": "validation"}),
    ),
    "hf-eval-results": (
        "- dataset: {id: org/b, task_id: all, revision: abc}\n  value: 0.0",
        ("score", 0, {"version": "abc"}),
    ),
    "pwc": (
        [
            {
                "task": "T",
                "subtasks": [
                    {
                        "task": "U",
                        "datasets": [
                            {
                                "dataset": "D",
                                "subdatasets": [
                                    {
                                        "subdataset": "hard",
                                        "sota": {
                                            "rows": [
                                                {
                                                    "metrics": {
                                                        "Error": "2.31%",
                                                        "Parameters": "220k",
                                                        "F1": "",
                                                    }
                                                }
                                            ]
                                        },
                                    }
                                ],
                            }
                        ],
                    }
                ],
            }
        ],
        ("Error", 2.31, {"subset": "hard"}),
    ),
    "inspect-log": (
        {
            "status": "error",
            "eval": {"task": "t", "model": "m", "dataset": {"samples": 9}},
            "results": {
                "completed_samples": 3,
                "scores": [
                    {"name": "s", "metrics": {"accuracy": {"value": 1.0}, "stderr": {"value": 0}}}
                ],
            },
        },
        ("accuracy", 1, {"status": "error", "samples": "3 of 9"}),
    ),
    "every-eval-ever": (
        {
            "evaluation_results": [
                {
                    "evaluation_name": "E",
                    "source_data": {"hf_split": "test"},
                    "metric_config": {"metric_id": "m"},
                    "score_details": {"score": 3},
                }
            ]
        },
        ("m", 3, {"split": "test"}),
    ),
}


@pytest.mark.parametrize("format", OWN)
def test_each_format_gives_its_score_and_setting(imported, format):
    content, (metric, value, setting) = OWN[format]
    (score,) = imported("file", content, format)[1]
    assert (score.metric, score.value) == (metric, value)
    assert setting.items() <= score.setting.items()


def test_task_formats_give_problems(imported, catalog):
    xml = """<task xmlns="http://openml.org/openml"><task_id>7</task_id><input><data_set><data_set_id>2</data_set_id></data_set>
    <estimation_procedure><data_splits_url>https://test.openml.org/s</data_splits_url></estimation_procedure></input></task>"""
    imported("t.xml", xml, "openml-task")
    assert list(catalog.list(search="OpenML task 7")[0].datasets) == ["https://test.openml.org/d/2"]
    imported(
        "eval.yaml",
        "name: B\nevaluation_framework: own\ntasks: [{id: x}, {id: y, split: dev}]",
        "hf-eval-yaml",
        dataset="org/b",
    )
    splits = [
        problem.data_scope.split for problem in ct.load_card("b", catalog=catalog.folder).problems
    ]
    assert splits == [None, "test", "dev"]


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        "Our "
        "results\n\nModel;Task;Metric;Score;Date\n\n"
        "A;T;accuracy;85,3;14.03.2025\n;;;;\nB;t;accuracy;70,0;14 March 2025\n",
        "\ufeffMethod\tBenchmark\tParams\taccuracy\tdate\r\nA\tT\t7\t**85.3**\t3/14/2025\r\nB\tT\t8\t70.0\t2025/03/14\r\nC\tT\t9\t-\t\r\n",
        "model,T,date\nA,85.3,2025-03-14\nB,70.0,2025-03-14\n",
    ],
)
def test_a_table_reads_the_same_however_it_is_kept(imported, catalog, table):
    scores = imported("r.csv", table, "csv", metric="accuracy")[1]
    assert sorted((s.system, s.text, s.date) for s in scores) == [
        ("A", "85.3", "2025-03-14"),
        ("B", "70.0", "2025-03-14"),
    ]
    (board,) = catalog.leaderboard("t", reported=True)
    assert ranking(board) == [(1, "A", 85.3), (2, "B", 70)]


def test_a_table_of_runs_pools_seeds_and_ranks_only_scores(imported, catalog):
    rows = ["a,t,2e-5,1,0.9,0.1", "a,t,2e-5,2,1.1,0.1", "**b**,t,1e-5,1,25,0.1", "Total,t,,,27,"]
    imported("r.csv", "\n".join(["model,task,lr,seed,WER,WER_std", *rows]), "csv")
    (board,) = catalog.leaderboard("t", reported=True)
    assert (ranking(board), catalog.conflicts()) == ([(1, "a", 1), (2, "b", 25)], ())
    assert board.entries[0].uncertainty == pytest.approx(0.1)


@pytest.mark.parametrize(
    "table",
    [
        ",model,task,metric,mean,std\n0,a,t,f1,0.8,0.01",
        "| Model | Task | f1 | f1_stderr |\n|---|---|--:|---|\n| a | t | 0.8† | 0.01 |",
    ],
)
def test_a_score_keeps_its_task_whatever_its_column_is_called(imported, catalog, table):
    imported("r.md", table, "csv")
    assert [(s.system, s.metric, s.value) for s in catalog.scores("t")] == [("a", "f1", 0.8)]


def test_a_heading_gives_shots_unit_and_the_catalogs_own_task(imported):
    (score,) = imported("r.csv", "model,MMLU (5-shot) (%) ↑\nA,0.9\n", "csv")[1]
    assert (score.task.rpartition("croissant-tasks/")[2], score.setting, score.unit) == (
        "catalog/mmlu",
        {"shots": "5"},
        "percent",
    )


@pytest.mark.parametrize(
    ("format", "name", "content", "message"),
    [
        ("csv", "r.csv", LONG.replace("2025-03-14", "03/04/2025"), "r.csv: line 2: the date"),
        ("csv", "r.csv", 'model,task,value\nA,T,"1,133"', "line 2: .* thousand"),
        ("csv", "r.csv", "model,accuracy\nA,1", "--task"),
        ("csv", "r.csv", "model,task,metric,dev,test\nA,T,f1,1,2", "dev or test"),
        ("csv", "r.csv", "x,task,value\nA,T,1", "--system"),
        (
            "hf-model-index",
            "m.md",
            MODEL_CARD.replace("- dataset:", "- data:"),
            r'm.md:8: model-index\[0\].results\[1\] has no "dataset"',
        ),
        ("hf-model-index", "m.md", "---\na: 1\nb: [\n---\n", "m.md:4: this is not valid YAML"),
        ("hf-model-index", "m.md", "Only text.", "no model-index"),
        ("hf-eval-results", "e.yaml", "&a [*a]", "nested more than"),
        ("lm-eval-task", "t.yaml", "task: t\ninclude: t.yaml", "t.yaml:2: include forms a circle"),
        ("lm-eval-results", "r.json", '{\n"results": 1}', "r.json:2: results must be an object"),
        ("pwc", "p.json", '[\n{"task": "t",}]', "p.json:2: .*comma"),
        ("openml-task", "t.xml", "<a>\n<b></a>", "t.xml:2: this is not valid XML"),
    ],
)
def test_bad_input_names_the_file_the_place_and_the_cause(
    imported, catalog, format, name, content, message
):
    with pytest.raises(ct.InputError, match=message):
        imported(name, content, format)
    assert not catalog.folder.exists()


def release(folder):
    contract = {
        "task": "Sort",
        "dataset": {"name": "Lists"},
        "primary_metric": {"name": "error rate", "unit": "proportion", "direction": "minimize"},
        "reduced_reproduction": {
            "resource_envelope": {"wall_time_seconds": 60, "gpu_count": 0},
            "pipeline_stages": [
                {
                    "stage_id": "fit",
                    "input_artifacts": ["the table"],
                    "output_artifacts": ["m.bin"],
                },
                {"stage_id": "test", "input_artifacts": ["m.bin"]},
            ],
        },
    }
    write(folder / "evaluators/tasks/p1/TARGET_EVALUATION.json", contract)
    write(
        folder / "tasks/TASK_INVENTORY_47.csv",
        "project_id,reference_value,scale_class,original_scale,frozen_scale\np1,0.040,reduced,9,3\n",
    )
    files = sorted(path for path in folder.rglob("*.*"))
    write(
        folder / "SHA256SUMS",
        "".join(
            f"{hashlib.sha256(p.read_bytes()).hexdigest()}  {p.relative_to(folder)}\n"
            for p in files
        ),
    )
    return folder


def test_a_reproboundary_release_becomes_bounded_contracts(catalog, tmp_path):
    ct.import_files(release(tmp_path / "release"), "reproboundary", catalog=catalog.folder)
    (contract,) = ct.load_card("p1-contract", catalog=catalog.folder).contracts
    assert (contract.scale, contract.reference.scale, str(contract.reference.value)) == (
        "bounded",
        "paper",
        "0.040",
    )
    assert (
        contract.budget.wall_time,
        contract.stages[1].needs,
        contract.evaluator.lower_is_better,
    ) == (60, ("m.bin",), True)


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=needs_shared)])
def test_a_changed_byte_in_a_release_is_caught(tmp_path, real):
    folder = (
        shutil.copytree(SHARED / "reproboundary/mini", tmp_path / "r")
        if real
        else release(tmp_path / "r")
    )
    assert ct.import_files(folder, "reproboundary", out=tmp_path / "out").cards
    assert ct.check_cards(tmp_path / "out").conforms
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        whole = path.read_bytes()
        path.chmod(0o644)
        path.write_bytes(whole[:20] + (b"1" if whole[20:21] == b"0" else b"0") + whole[21:])
        with pytest.raises(ct.InputError, match="has changed"):
            ct.import_files(folder, "reproboundary", out=tmp_path / "never")
        path.write_bytes(whole)


SAMPLES = [
    path.relative_to(FORMATS).as_posix()
    for path in sorted(FORMATS.glob("*/**/*.*"))
    if not any(word in path.name for word in ("schema", "model_meta", "description"))
]


@in_ci
@pytest.mark.parametrize("name", SAMPLES)
def test_every_real_sample_imports_with_its_expected_values(name, tmp_path):
    format, out = name.partition("/")[0], tmp_path / "out"
    if "invalid-" in name:
        result = cli("import", FORMATS / name, "--from", format, "--out", out)
        assert (result.exit_code, f"{name}:" in result.stderr) == (1, True)
        return
    done = ct.import_files(FORMATS / name, format, out=out)
    assert ct.check_cards(out).conforms
    assert ct.import_files(FORMATS / name, format, out=out).cards == ()
    catalog = ct.Catalog(out)
    names = {task.id: task.name for task in catalog.list()}
    scores = [score for score in catalog.scores() if "/imported/" in score.origin]
    for row in (row for row in shared_table("formats/expected.tsv") if row["path"] == name):
        metric, _, filter_ = row["metric"].partition(",")
        assert any(
            score.text == row["value"]
            and score.system.startswith(row["system"] or "unnamed")
            and score.metric == (metric or DESCRIBED.get(name, {}).get(row["task"], "score"))
            and (filter_ in ("", "none") or filter_ in score.setting["evaluator"])
            and row["task"]
            in (
                names[score.task],
                " ".join(
                    [
                        names[score.task],
                        score.setting.get("split", ""),
                        score.setting.get("subset", ""),
                    ]
                ),
                f"{names[score.task]} {score.setting.get('split')}",
            )
            for score in scores
        ), row
        count = (
            len({(s.setting["split"], s.setting["subset"]) for s in scores})
            if format == "mteb"
            else done.scores + done.known
        )
        assert row["scores in file"] in ("", str(count))


@needs_shared
def test_the_two_scales_of_one_real_model_card_never_share_a_board(catalog):
    ct.import_files(
        sorted(FORMATS.glob("hf-model-index/minilm*")), "hf-model-index", catalog=catalog.folder
    )
    for board in catalog.leaderboard(reported=True):
        values = [entry.value for entry in board.entries]
        assert "/imported/" not in board.task or max(values) <= 2 * min(values)
    assert all("state their units" in conflict.message for conflict in catalog.conflicts())


def indexed(*results):
    text = yaml.safe_dump({"model-index": [{"name": "m", "results": list(results)}]})
    return f"---\n{text}---\n".replace("'no'", "no")


def hub_result(value=1, metric=None, **dataset):
    metrics = [{"type": "f1", "value": value, **(metric or {})}]
    return {"dataset": {"type": "org/d", **dataset}, "metrics": metrics}


def inspected(config=None, steps=(), **score):
    scores = [{"name": "s", "metrics": {"accuracy": {"value": 0.5}}, **score}]
    return {
        "status": "success",
        "eval": {"task": "t", "model": "m", "model_generate_config": config},
        "plan": {"steps": list(steps)},
        "results": {"scores": scores},
    }


def evaluated(score=0.5, **config):
    result = {"metric_config": {"metric_id": "f1", **config}, "score_details": {"score": score}}
    return {"model_info": {"id": "m"}, "evaluation_results": [{"evaluation_name": "t", **result}]}


def harnessed(args="", **config):
    given = {"config": {"model_args": f"pretrained=m,{args}"}, "configs": {"t": config}}
    return {"results": {"t": {"acc,none": 0.5}}, **given}


def noted(notes):
    return [{"dataset": {"id": "org/d", "task_id": "t"}, "value": 1, "notes": notes}]


@pytest.mark.parametrize(
    ("format", "files", "kinds"),
    [
        ("hf-model-index", [indexed(hub_result(1, name="Android"), hub_result(2, name="Tex"))], 2),
        ("hf-model-index", [indexed(hub_result(type="unknown", name=name)) for name in "AB"], 2),
        (
            "hf-model-index",
            [indexed(hub_result(1, {"type": "rouge", "name": f"Rouge{n}"})) for n in "12"],
            2,
        ),
        (
            "hf-model-index",
            [indexed(hub_result(1, {"name": name})) for name in ("F1", "Test F1")],
            1,
        ),
        ("hf-eval-results", [noted("no tools"), noted("with tools")], 2),
        ("hf-eval-results", [noted("Run by us."), noted("From the paper.")], 1),
        ("every-eval-ever", [evaluated(metric_parameters={"k": k}) for k in (1, 10)], 2),
        ("inspect-log", [inspected({"reasoning_effort": effort}) for effort in ("low", "high")], 2),
        ("inspect-log", [inspected({"max_connections": n}) for n in (1, 9)], 1),
        (
            "inspect-log",
            [inspected(steps=[{"solver": "s", "params": {"cot": on}}]) for on in (True, False)],
            2,
        ),
        ("inspect-log", [inspected(), inspected(unscored_samples=90)], 2),
        ("inspect-log", [inspected(scorer=judge) for judge in "ab"], 2),
        ("lm-eval-results", [harnessed(), harnessed("load_in_4bit=True")], 2),
        ("lm-eval-results", [harnessed(), harnessed("batch_size=4,load_in_4bit=False")], 1),
        (
            "lm-eval-results",
            [harnessed(generation_kwargs={"max_gen_toks": n}) for n in (256, 9000)],
            2,
        ),
    ],
)
def test_what_bears_on_a_score_keeps_it_apart_and_nothing_else_does(tmp_path, format, files, kinds):
    paths = [write(tmp_path / f"{n}.txt", content) for n, content in enumerate(files)]
    ct.import_files(paths, format, out=tmp_path / "out", system="m")
    cards = map(ct.load_card, (tmp_path / "out").iterdir())
    scores = [score for card in cards for score in reported_scores(card, Links(None))]
    assert len({(score.system, setting_key(score)) for score in scores}) == kinds


def test_what_is_no_score_is_left_out_and_odd_scores_are_kept(imported, tmp_path):
    imported("README.md", indexed(hub_result(config="no"), {"metrics": []}), "hf-model-index")
    unknown = evaluated(-1, min_score=0)
    unknown["evaluation_results"] += evaluated(-1, metric_id="r", min_score=-1)[
        "evaluation_results"
    ]
    imported("e.json", unknown, "every-eval-ever")
    old = inspected()
    metrics = {"mean": 0.5, "bootstrap_stderr": 0.1, "lower": 0.3}
    old["results"] = {
        "scorer": {"name": "s"},
        "metrics": {k: {"value": v} for k, v in metrics.items()},
    }
    write(tmp_path / "logs/logs.json", {})
    write(tmp_path / "logs/old.json", old)
    ct.import_files(tmp_path / "logs", "inspect-log", catalog=tmp_path / "catalog")
    _, scores = imported("r.csv", "Rank,model,task,Rank-1\n1,m,t,95\n", "csv")
    assert sorted((s.metric, s.value, s.uncertainty, s.setting.get("subset")) for s in scores) == [
        ("Rank-1", 95, None, None),
        ("f1", 1, None, "no"),
        ("mean", 0.5, 0.1, None),
        ("r", -1, None, None),
    ]


def test_a_table_is_not_imported_twice_once_another_task_has_its_name(imported):
    imported("r.csv", LONG, "csv")
    imported("r.json", harnessed(), "lm-eval-results")
    assert imported("r.csv", LONG, "csv")[0].scores == 0


def test_numbers_are_read_as_spreadsheets_write_them_and_other_text_is_named(imported):
    cells = ["1,234.5;±0,5", "1.234,5;", "1 234,5;", "#DIV/0!;", "good;"]
    rows = "".join(f"m{number};t;{cell}\n" for number, cell in enumerate(cells))
    done, scores = imported("r.csv", "model;task;value;stderr\n" + rows, "csv")
    assert [(s.value, s.uncertainty) for s in scores] == [
        (1234.5, 0.5),
        *[(1234.5, None)] * 2,
        (None, None),
    ]
    assert 'such as "good"' in " ".join(done.notes)


def test_a_repeated_yaml_key_loses_no_score_in_silence(imported):
    with pytest.raises(ct.InputError, match='yaml:3: "value" is given twice'):
        imported(
            "r.yaml", "- dataset: {id: d, task_id: t}\n  value: 1\n  value: 2\n", "hf-eval-results"
        )
