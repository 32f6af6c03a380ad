"""Cells of a table of results that could be read in two ways, or that say more than their column."""

import json

import pytest
from projects import write

import croissant_tasks as ct
from croissant_tasks.formats.csv import table
from croissant_tasks.formats.model import Given, LeftOut
from croissant_tasks.results.model import ReportedScore


@pytest.fixture
def read(tmp_path):
    def found(header, *rows, kind=ReportedScore):
        path = write(tmp_path / "t.csv", "\n".join([header, *rows]))
        return [each for each in table.read(path, Given()) if isinstance(each, kind)]

    return found


@pytest.mark.parametrize(
    ("cells", "other"),
    [
        *((f"{cell};", "12") for cell in ("**1,133**", "-1,133", "1,133 ± 56", "1,133†")),
        ("5000;1,133", "12"),
        ("1,133;", "see rows 1,2"),
        ("1,133;0.5", "85,3"),
        ("1.133;", "85,3"),
    ],
)
def test_what_may_be_a_thousand_or_a_decimal_is_refused(read, cells, other):
    with pytest.raises(ct.InputError, match=r'line 2: ".*1[.,]133.*" may be a thousand'):
        read("model;task;value;stderr", f"a;t;{cells}", f"b;t;{other};")


@pytest.mark.parametrize(
    ("cell", "other"), [("**1,133**", "85,3"), ("1,133", "-0,125"), ("1.133", "12")]
)
def test_another_score_shows_which_mark_is_the_decimal_one(read, cell, other):
    assert read("model;task;value", f"a;t;{cell}", f"b;t;{other}")[0].value == "1.133"


def test_a_thousand_in_a_setting_is_not_made_a_decimal(read):
    scores = read("model;task;value;step;max tokens", "a;t;0.5;1;4,096", "a;t;0.6;1,000;4,096")
    assert [score.system.version for score in scores] == ["step=1", "step=1,000"]
    assert json.loads(scores[0].setting.protocol) == {"max tokens": "4,096"}


def test_shots_in_a_metrics_name_keep_scores_apart(read):
    scores = read("model,task,metric,value", "a,t,acc (0-shot),0.5", "a,t,acc (5-shot),0.6")
    assert [(s.metric, json.loads(s.setting.protocol)) for s in scores] == [
        ("acc", {"shots": 0}),
        ("acc", {"shots": 5}),
    ]


def test_the_heading_of_the_only_column_of_scores_gives_its_unit_and_shots(read):
    (score,) = read("model,task,metric,5-shot test (%) ↓", "a,t,misses,0.9")
    assert (score.metric, score.unit, score.lower_is_better) == ("misses", "percent", True)
    assert json.loads(score.setting.protocol) == {"shots": 5}


def test_one_standard_error_is_not_given_to_several_scores(read):
    lines = "model,task,accuracy,stderr,bleu", "a,t,0.5,0.01,31"
    assert [score.standard_error for score in read(*lines)] == [None, None]
    assert '"accuracy stderr"' in read(*lines, kind=LeftOut)[0].reason


def test_a_column_of_scores_may_start_far_down(read):
    scores = read("model,old,new", *(f"m{n},1," for n in range(1000)), "late,2,3")
    assert (scores[-1].setting.task.name, scores[-1].value) == ("new", "3")


def test_a_standard_error_in_percent_needs_a_score_that_is_too(read):
    assert read("model,task,value,stderr", "a,t,85,1.2%")[0].standard_error == 1.2
    assert read("model,task,value,stderr", "a,t,0.85%,0.2%")[0].standard_error == 0.2
    with pytest.raises(ct.InputError, match=r'line 2: the standard error "1\.2%" is in percent'):
        read("model,task,value,stderr", "a,t,0.85,1.2%")


def test_the_header_of_a_second_table_is_no_score(read):
    header = "model,task,metric,value"
    assert [s.value for s in read(header, "a,t,f1,1", header, "model,t,f1,2")] == ["1", "2"]


@pytest.mark.parametrize(
    ("heading", "task", "shots"),
    [
        ("GSM8K (8-shot, CoT)", "GSM8K (CoT)", 8),
        ("MATH (maj@4; 4-shot)", "MATH (maj@4)", 4),
        ("ARC [25-shot acc_norm]", "ARC [acc_norm]", 25),
        ("**MMLU (5 shots, %, ↑)**", "MMLU", 5),
        ("[BBH 3-shot](https://lab.test/bbh)", "BBH", 3),
    ],
)
def test_a_heading_keeps_its_brackets_whole(read, heading, task, shots):
    (score,) = read(f"model|{heading}", "m|50")
    assert (score.setting.task.name, json.loads(score.setting.protocol)) == (task, {"shots": shots})


def test_markdown_and_letter_case_make_no_other_name(read):
    one, other = read(
        "model,task,dataset,acc", "m,T,Birds,5", "[m](https://lab.test),**T**,birds,<u>5</u>"
    )
    assert one == other


def test_a_column_that_is_ranked_the_other_way_is_not_of_the_given_metric(tmp_path, catalog):
    path = write(tmp_path / "t.csv", "model,Quiz,Text PPL ↓\nm,66.6,6.14\n")
    done = ct.import_files(path, "csv", metric="accuracy", catalog=catalog.folder)
    assert 'The scores of "Text PPL" are not taken for accuracy' in " ".join(done.notes)
    metrics = {score.value: score.metric for score in catalog.system("m").scores}
    assert metrics[66.6] == "accuracy" != metrics[6.14]
