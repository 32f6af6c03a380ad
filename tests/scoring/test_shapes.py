"""Values of odd shapes are read rightly or refused. Expected values are worked by hand."""

import csv
import json
import math

import pytest
import sacrebleu
from projects import CONTEXT, cli, code, evaluation, write

import croissant_tasks as ct

ROWS = [[1, 0, 1], [0, 1, 1], [1, 0, 0]], [[1, 0, 0], [0, 1, 1], [1, 0, 1]]
HEDGED = ["yes", "no", "yes", "no"], ["yes", "maybe", "yes", "I cannot say"]
# The scores are in the order of the classes sorted as text: 1, 10, 2.
AS_TEXT = ["1", "2", "10"], [[0.8, 0.1, 0.1], [0.1, 0.1, 0.8], [0.1, 0.8, 0.1]]
TAGS = [["B", "I", "O"]], [["O", "I", "B"]]
CHINESE = ["今天的天气非常好"], ["今天的天气非常好"]
RUSSIAN = ["кошка сидит на ковре"], ["кошка лежит на ковре"]
SQUAD = [{"text": ["in May", "May"], "answer_start": [3, 6]}, {"text": [], "answer_start": []}]


def save(path, truth, predicted):
    rows = [{"t": t, "prediction": p} for t, p in zip(truth, predicted, strict=True)]
    if path.suffix == ".jsonl":
        return write(path, "".join(json.dumps(row) + "\n" for row in rows))
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["t", "prediction"], *(row.values() for row in rows)])
    return path


@pytest.fixture
def scored(tmp_path):
    def score(metric, parameters, truth, predicted, form="jsonl", **settings):
        evaluator = ct.Evaluator(metric, "t", parameters=parameters, **settings)
        return ct.score(evaluator, save(tmp_path / f"p.{form}", truth, predicted))

    return score


# The metric, its parameters, truth and predictions; the right value, and that of version 1.
CORRECTED = [
    ("f1", {"positive": "yes"}, *HEDGED, 2 / 3, 1),
    ("precision", {"positive": "yes"}, *HEDGED, 1 / 2, 1),
    ("f1", {}, [1, 0, 1, 0], [1, 2, 1, 0], 4 / 5, 1),
    ("f1", {"average": "micro"}, *ROWS, 4 / 5, 1 / 3),
    ("recall", {"average": "macro"}, *ROWS, (1 + 1 + 1 / 2) / 3, 1 / 3),
    ("accuracy", {}, [[1, 0], [0, 1]], [[1.0, 0.0], [False, True]], 1, 0),
    ("accuracy", {}, ["a", "b"], [["a"], ["a"]], 1 / 2, 0),
    ("accuracy", {}, [1, 0, 1], ["true", "false", "unsure"], 2 / 3, 0),
    ("accuracy", {}, ["+1", "-1"], ["1.000e+00", -1], 1, 1 / 2),
    ("accuracy", {}, ["250.1", "250.10"], ["250.10", "250.10"], 1 / 2, 1),
    ("accuracy", {"normalize": "case"}, ["none", "some"], ["None", "Some"], 1, 1 / 2),
    ("exact_match", {}, [[], ["a"]], ["", "a"], 1, 1 / 2),
    ("exact_match", {}, [["None", "no one"]], ["None"], 1, 0),
    ("exact_match", {}, SQUAD, ["May", ""], 1, 0),
    ("token_f1", {}, [[], ["None of them"]], ["", "None"], (1 + 1 / 2) / 2, 0),
    ("set_f1", {}, [[["x", 1]]], [[["x", 1.0]]], 1, 0),
    ("set_f1", {}, [["a", "b"]], ["['a' 'b']"], 1, 0),
    ("pass@1", {}, [[]], [["", "a"]], 1 / 2, 0),
    ("mrr", {}, ["d1"], [[["d1", 0.9], ["d2", 0.1]]], 1, 0),
    ("mrr", {}, ["1.1"], [["1.10", "1.1"]], 1 / 2, 1),
    ("recall@1", {}, [["1.1", "1.10"]], [["1.1"]], 1 / 2, 1),
    ("ndcg", {}, ["None"], [[None, "None"]], 1 / math.log2(3), 1),
    ("roc_auc", {}, [[0, 1], [1, 0]], [[0.6, 0.9], [0.7, 0.2]], 1, 0),
    (
        "average_precision",
        {"classes": [1, 0]},
        [1, 0, 0],
        [[n, 1 - n] for n in (0.5, 0.6, 0.1)],
        1 / 2,
        5 / 6,
    ),
    (
        "log_loss",
        {},
        [[1, 0], [0, 1]],
        [[0.5, 0.5], [0.2, 0.8]],
        -math.log(0.4) / 2,
        -math.log(0.1) / 2,
    ),
]
# The same, with words of the refusal in place of a value.
REFUSED = [
    ("roc_auc", {}, *AS_TEXT, '"classes"', 1 / 2),
    (
        "roc_auc",
        {"positive": "a"},
        ["a", "b", "c"],
        [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        "two classes",
        1,
    ),
    ("roc_auc", {}, ["a", "b"], [{"a": -0.1}, {"a": -3, "b": -0.1}], "every class", 0),
    ("average_precision", {}, ["ham", "spam"], [[0.9, 0.1], [0.2, 0.8]], '"positive"', 1),
    ("accuracy", {}, [1, 0], [0.9, 0.2], "threshold", 0),
    ("accuracy", {}, [1, 0], [[0.1, 0.9], [0.8, 0.2]], "one class", 0),
    ("accuracy", {}, [["a", "b"], ["c", "d"]], ["a", "c"], "exact_match", 0),
    ("f1", {"average": "micro"}, [["a", "b"]], [["b", "a"]], "set_f1", 0),
    ("f1", {"average": "micro"}, [[1, 0]], [[0.9, 0.1]], "each 0 or 1", 0),
    ("mcc", {}, *ROWS, "one class", 0),
    ("set_f1", {}, *ROWS, "use f1", 1),
    ("exact_match", {}, ["Paris"], [["Paris", "Lyon"]], "answer", 0),
    ("exact_match", {}, [{"answer": "Paris"}], ["Paris"], "shape", 0),
    ("pass@1", {}, ["7"], [[True, False]], "shape", 0),
    ("token_f1", {}, ["a cat"], [["a", "cat"]], "one text", 1),
    ("token_f1", {}, [{"en": "cat"}], ["cat"], "a text", 2 / 3),
    ("token_f1", {}, ["北京大学"], ["北京"], "tokenize=char", 0),
    ("bleu", {}, *CHINESE, "tokenize=zh", 0),
    ("rouge1", {}, *RUSSIAN, "tokenize=unicode", 0),
    ("mrr", {}, ["d1"], [[["d2", 0.1], ["d1", 0.9]]], "must fall", 0),
    ("mrr", {}, ["d1"], [[{"id": "d1"}]], "list of ids", 0),
    ("ndcg", {}, [[0, 1, 0]], [[0.1, 0.9, 0.3]], "list of ids", 0),
    ("mrr", {}, [[0, 0, 1]], [[2, 0, 1]], "grades", 1 / 2),
]
CASE = ("metric", "parameters", "truth", "predicted", "right", "old")


@pytest.mark.parametrize(CASE, CORRECTED)
def test_an_odd_value_is_read_rightly(scored, metric, parameters, truth, predicted, right, old):
    for form in ("jsonl", "csv"):
        assert scored(metric, parameters, truth, predicted, form).value == pytest.approx(right)
    pinned = scored(metric, parameters, truth, predicted, version="1")
    assert pinned.value == pytest.approx(old)
    assert f"would now be {pinned.metric} {right:.6g}" in pinned.notes[-1]
    assert "--amend" in pinned.notes[-1]


@pytest.mark.parametrize(CASE, REFUSED)
def test_an_odd_value_is_refused_by_name(scored, metric, parameters, truth, predicted, right, old):
    for form in ("jsonl", "csv"):
        with pytest.raises(ct.ScoringError, match=right):
            scored(metric, parameters, truth, predicted, form)
    pinned = scored(metric, parameters, truth, predicted, version="1")
    assert pinned.value == pytest.approx(old)
    assert "would now be refused" in pinned.notes[-1]


@pytest.mark.parametrize(
    ("metric", "parameters", "truth", "predicted", "right"),
    [
        ("f1", {"positive": "Yes", "normalize": "case"}, ["Yes", "No"], ["yes", "yes"], 2 / 3),
        ("f1", {"positive": True}, [1, 0], [1, 1], 2 / 3),
        ("f1", {"average": "micro"}, [[1, 0], [1, 0]], [[1, 0], None], 1 / 2),
        ("accuracy", {}, [3, 4, 5], [3, 4, 0.5], 2 / 3),
        ("accuracy", {}, ["[0, 9]", "[10, 19]"], ["[0, 9]", "no idea"], 1 / 2),
        ("roc_auc", {"classes": ["1", "10", "2"]}, *AS_TEXT, 1),
        ("exact_match", {"ordered": True}, *TAGS, 0),
        ("exact_match", {"ordered": False}, *TAGS, 1),
        ("exact_match", {"ordered": True}, [["B", "O"]] * 3, ["O", ["B", "O"], ["B", "O"]], 2 / 3),
        ("exact_match", {}, ["    return x", "a"], ["return x", "a"], 1 / 2),
        ("exact_match", {}, [[], []], ["a", "NA"], 0),
        ("bleu", {"tokenize": "zh"}, *CHINESE, 1),
        ("bleu", {}, ["今天 的 天气 非常 好"], ["今天 的 天气 非常 好"], 1),
        ("bleu", {}, *RUSSIAN, sacrebleu.corpus_bleu(RUSSIAN[1], [RUSSIAN[0]]).score / 100),
        ("rouge1", {"tokenize": "unicode"}, *RUSSIAN, 3 / 4),
        ("rouge2", {"tokenize": "char"}, ["北京大学"], ["北京"], 1 / 2),
        ("token_f1", {"tokenize": "char"}, ["北京大学"], ["北京"], 2 / 3),
        ("mrr", {}, ["7.0"], [[3, 7]], 1 / 2),
        ("iou", {}, [[0, 0, 2, 2]], ["[0. 0. 2. 1.]"], 1 / 2),
    ],
)
def test_ordinary_input_and_declared_readings_work(
    scored, metric, parameters, truth, predicted, right
):
    for form in ("jsonl", "csv"):
        assert scored(metric, parameters, truth, predicted, form).value == pytest.approx(right)


@pytest.mark.parametrize(
    ("metric", "truth", "predicted", "words"),
    [
        ("exact_match", *TAGS, '"ordered": true'),
        ("exact_match", ["a"], ["a\n"], "only in spaces"),
        ("exact_match", ["Zoë's café"], ["Zoë\u2019s\xa0café"], "style of quotes"),
        ("accuracy", *TAGS, "only in order"),
        ("accuracy", ["1.1", "2.5"], ["1.10", "2.5"], "one number"),
        ("mrr", ["d1,d2"], [["d1"]], "No ranking has"),
        ("bleu", [["the", "cat"]], ["the cat"], "tokens"),
        ("iou", [[5, 5, 2, 2]], [[5, 5, 2, 2]], '"format"'),
        ("iou", [[10, 10, 50, 50]], [[0.1, 0.1, 0.5, 0.5]], "pixels"),
    ],
)
def test_a_doubtful_reading_is_reported(scored, metric, truth, predicted, words):
    assert words in " ".join(scored(metric, {}, truth, predicted).notes)


def test_version_1_says_nothing_where_it_is_right(scored):
    assert scored("f1", {}, [1, 0], [1, 1], version="1").notes == ()


def test_classes_numbered_from_zero_in_a_csv_are_positions_unless_the_scores_disagree(scored):
    truth = list(range(12))
    for order in (truth, sorted(truth, key=str)):
        scores = [[int(name == true) for name in order] for true in truth]
        if order is truth:
            assert scored("roc_auc", {}, truth, scores, "csv").value == 1
        else:
            with pytest.raises(ct.ScoringError, match='"classes"'):
                scored("roc_auc", {}, truth, scores, "csv")


def test_an_answer_that_the_truth_accepts_is_not_null(scored):
    score = scored("exact_match", {}, [[], ["None"], ["a"]], ["", "None", "NaN"], on_null="skip")
    assert (score.value, score.rows, score.null) == (1, 2, 1)


def test_a_mean_follows_its_unit_and_direction(scored):
    assert scored("mean", {}, [0, 0], [80, 90], unit="percent").value == pytest.approx(0.85)
    assert scored("mean", {}, [0, 0], [0, None], lower_is_better=True).value == 1 / 2


def test_subtasks_and_filters_keep_codes_apart(tmp_path):
    path = write(tmp_path / "p.csv", "t,prediction,python\n1,1,3.1\n1,0,3.10\n")
    options = [
        "score",
        "--metric",
        "mae",
        "--truth",
        "t",
        "--predictions",
        path,
        "--format",
        "json",
    ]
    assert json.loads(cli(*options, "--group", "python").stdout)["groups"] == {"3.1": 0, "3.10": 1}
    assert json.loads(cli(*options, "--filter", "python=3.10").stdout)["value"] == 1


def test_a_tsv_with_hidden_rows_is_refused_unless_version_1_scored_it(tmp_path):
    path = write(tmp_path / "p.tsv", 't\tprediction\na\t"a\nb\tb\nc\tc"\nd\td\n')
    with pytest.raises(ct.ScoringError, match="line 2 opens a quote"):
        ct.score(ct.Evaluator("exact_match", "t"), path)
    pinned = ct.score(ct.Evaluator("exact_match", "t", version="1"), path)
    assert (pinned.value, pinned.rows, "line 2" in pinned.notes[-1]) == (1 / 2, 2, True)


def test_a_command_gets_a_cells_indentation(tmp_path):
    program = "import json, sys\nrow = json.load(sys.stdin)['rows'][0]\n"
    write(
        tmp_path / "code/predict.py",
        program + "print(json.dumps({'value': len(row['prediction'])}))",
    )
    card = {"@context": CONTEXT, "@type": "Evaluator", "metric": "length", "implementation": code()}
    files = write(tmp_path / "e.jsonld", card), save(tmp_path / "p.csv", [1], ["    pass\n"])
    assert ct.score(*files).value == 9
    pinned = ct.score(*files, version="262ed0b5be42")
    assert (pinned.value, "length 9" in pinned.notes[-1]) == (4, True)


@pytest.fixture
def claimed(tmp_path):
    def claim(**values):
        card = evaluation()
        card["@graph"][0]["cr:evaluation"]["cr:expectedMetric"] = list(values)
        card["@graph"][2]["cr:evaluationResults"] = [
            {"@type": "cr:EvaluationResult", "cr:metric": name, "cr:value": value}
            for name, value in values.items()
        ]
        return write(tmp_path / "c.jsonld", card)

    return claim


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("mse", "rmse"),
        ("rmse", "mse"),
        ("test MSE", "rmse"),
        ("precision", "average_precision"),
        ("ndcg@1", "ndcg@10"),
        ("rougeL", "rougeLsum"),
    ],
)
def test_a_claim_is_not_judged_by_another_metric(claimed, tmp_path, name, metric):
    path = save(tmp_path / "p.csv", [1, 0], [1, 1])
    with pytest.raises(ct.CroissantTasksError, match="not a metric that it reports"):
        ct.check_claims(claimed(**{name: 0.5}), path, metric=metric, truth_field="t")


@pytest.mark.parametrize(("name", "metric"), [("recall@1", "recall_at_k"), ("Hits", "recall@1")])
def test_a_metric_may_say_how_a_claim_is_computed(claimed, tmp_path, name, metric):
    path = save(tmp_path / "p.csv", ["a", "b"], [["a", "b"]] * 2)
    (claim,) = ct.check_claims(claimed(**{name: 0.5}), path, metric=metric, truth_field="t")
    assert claim.agrees


def test_an_error_above_one_does_not_make_its_siblings_percent(claimed, tmp_path):
    card = claimed(accuracy=0.5, rmse=2.83, r2=-31)
    claims = ct.check_claims(card, save(tmp_path / "p.csv", [1, 0], [1, 4]), truth_field="t")
    assert [claim.agrees for claim in claims] == [True] * 3


def test_warnings_are_printed_beside_claims(claimed, tmp_path):
    path = save(tmp_path / "p.csv", ["a", "b"], ["a", "c"])
    assert (
        "unknown"
        in cli("score", claimed(accuracy=0.5), "--predictions", path, "--truth", "t").stderr
    )


def test_a_subtask_needs_a_card_with_results(project):
    path = write(project.folder / "p.csv", "id,prediction\n007,small\n")
    result = cli("score", project.path, "--predictions", path, "--subtask", "a")
    assert (result.exit_code, "--filter" in result.stderr) == (2, True)


def test_another_metric_does_not_take_a_contracts_pinned_version(project):
    path = write(project.folder / "p.csv", "id,prediction\n007,1\n7,1\nNA,1\nd,1\n")
    truth = write(project.folder / "t.csv", "id,size\n007,1\n7,1\nNA,1\nd,5\n")
    assert str(ct.score(project.frozen(), path, truth, metric="rmse")) == "rmse 2 target units"


def test_a_contract_that_is_frozen_today_gets_todays_reading(project):
    program = "import json, sys\nrow = json.load(sys.stdin)['rows'][0]\n"
    project.program(program + "print(json.dumps({'value': len(row['prediction'])}))", "judge")
    contract = project.frozen(evaluator=project.evaluator | {"implementation": code("judge")})
    score = ct.score(contract, write(project.folder / "p.csv", "id,prediction\n007,    pass\n"))
    assert (score.value, score.notes) == (8, ())
