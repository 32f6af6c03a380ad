"""Contracts that accept outputs which were made elsewhere."""

import gzip
import json
from functools import cache

import pytest
from outside import in_ci, needs_shared, shared_table
from projects import LAB, cli, forge, statuses, write
from quizzes import Quiz

import croissant_tasks as ct

TEXTS = {"007": "It is small.", "7": "It is big.", "NA": "It is big.", "d": "Let me think"}
NOT_SEEN = {"stages": "unknown", "budget": "unknown"}


def reference(value, **more):
    return {"value": value, "unit": "percent", "tolerance": "rounding", "source": "T1", **more}


@pytest.fixture
def outputs(project):
    rows = [{"id": key, "text": text, "finish_reason": "stop"} for key, text in TEXTS.items()]
    rows[-1]["finish_reason"] = "length"
    return write(project.folder / "out.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def accepting(project, outputs):
    def freeze(evaluator=None, **changes):
        own = project.evaluator | {"predictionField": "text", "extract": r"first:It is (\w+)"}
        content = {"implementation": None, "budget": None, "accepts": "outputs"}
        content |= {"evaluator": own | (evaluator or {}), "outputs": {"source": "out.jsonl"}}
        return project.frozen(**content | changes)

    return freeze


def test_pinned_outputs_are_replayed_and_never_count_as_executed(project, accepting):
    result = cli("reproduce", accepting(), "--out", project.out, "--format", "json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["verdict"], found["executed"]) == (0, "replayed", False)
    assert statuses(project.verdict()) == ("replayed", NOT_SEEN)
    kept = [json.loads(line) for line in (project.out / "scores.jsonl").read_text().splitlines()]
    assert [(r["id"], r["answer"], r["scores"]["accuracy"]) for r in kept] == [
        ("007", "small", 1),
        ("7", "big", 1),
        ("NA", "big", 1),
        ("d", None, 0),
    ]


def test_other_contracts_still_leave_such_outputs_unverified(project):
    out = write(project.folder / "out.csv", "id,prediction\n007,small\n7,big\nNA,big\nd,big\n")
    verdict = ct.reproduce(project.frozen(), project.out, outputs=out)
    assert (verdict.verdict, verdict.executed) == ("unverified", False)


def test_a_contract_with_code_is_still_executed(project):
    verdict = ct.reproduce(project.frozen(accepts="outputs"), project.out)
    assert (verdict.verdict, verdict.executed) == ("reproduced", True)


@pytest.mark.parametrize(
    ("claimed", "said"),
    [
        (80, "at most 25 points, and the claim is 5 points higher: 20% of them"),
        (70, "5 points lower than the score, so they do not explain"),
    ],
)
def test_a_difference_is_explained_by_what_the_outputs_show(project, accepting, claimed, said):
    verdict = ct.reproduce(accepting(referenceScore=reference(claimed)), project.out)
    assert verdict.verdict == "differs"
    assert verdict.notes[0].startswith("Of 4 records, 1 had no answer, 1 was cut off.")
    assert said in verdict.notes[0]


def test_each_metric_and_subtask_has_its_reference(project, accepting):
    evaluator = {
        "metric": ["accuracy", "recall"],
        "groupField": "x",
        "parameters": {"positive": "big"},
    }
    claims = [reference(100, metric="recall"), reference(75), reference(100, subtask="6")]
    verdict = ct.reproduce(accepting(evaluator, referenceScore=claims), project.out)
    assert verdict.axes["reference"].reason.startswith(
        "1 of 3 claims differs: accuracy on 6: 0.00%"
    )
    accuracy, recall = verdict.to_dict()["scores"]
    assert (accuracy["value"], accuracy["agrees"], recall["metric"], recall["agrees"]) == (
        0.75,
        True,
        "recall",
        True,
    )
    assert accuracy["subtasks"]["6"] == {"value": 0, "reported": 1, "agrees": False}
    assert "differs from 1" in cli("verify", project.out).stdout


@pytest.mark.parametrize(
    ("evaluator", "claims", "message"),
    [
        ({}, [reference(1, metric="f1")], 'does not compute "f1"'),
        ({}, [reference(75), reference(70, metric="acc")], "already a reference"),
        ({}, [reference(75, subtask="a")], '"groupField"'),
        ({"extract": "first:(x"}, reference(75), "not a usable pattern"),
        ({"extract": "numbers"}, reference(75), "not a step"),
        ({"otherMetrics": [{"metric": "f1", "k": 1}]}, reference(75), 'not "k"'),
    ],
)
def test_a_claim_that_cannot_be_judged_is_not_frozen(accepting, evaluator, claims, message):
    with pytest.raises(ct.InputError, match=message):
        accepting(evaluator, referenceScore=claims)


def test_anothers_outputs_may_come_in_any_format_and_claim_nothing(project, accepting, tmp_path):
    packed = tmp_path / "mine.csv.gz"
    packed.write_bytes(
        gzip.compress(b"id,text\n" + b"".join(b"%s,It is big\n" % k.encode() for k in TEXTS))
    )
    assert ct.reproduce(accepting(), tmp_path / "claimed", outputs=packed).verdict == "differs"
    verdict = ct.reproduce(project.path, project.out, outputs=packed, system="Always big")
    assert (verdict.verdict, verdict.score.value) == ("replayed", 0.5)
    assert ct.load_run(project.out).system.name == "Always big"


def test_outputs_that_leave_records_out_are_incomplete(project, accepting, tmp_path):
    short = write(tmp_path / "short.csv", "id,text\n7,It is big\n")
    assert ct.reproduce(accepting(), project.out, outputs=short).verdict == "incomplete"


def test_a_folder_has_a_file_for_each_subtask(project, accepting, tmp_path):
    contract = accepting({"groupField": "size", "join": "order"})
    write(tmp_path / "parts/big_run1.csv", "text\nIt is big\nIt is small\n")
    write(tmp_path / "parts/small.json", [{"text": "It is small"}] * 2)
    verdict = ct.reproduce(contract, project.out, outputs=tmp_path / "parts")
    assert (verdict.verdict, verdict.score.groups) == ("replayed", {"big": 0.5, "small": 1})
    write(tmp_path / "parts/big_run2.csv", "text\n")
    with pytest.raises(ct.CroissantTasksError, match='named after "big"'):
        ct.reproduce(contract, tmp_path / "again", outputs=tmp_path / "parts")
    assert not (tmp_path / "again").exists()


def test_changed_outputs_are_refused_and_the_cache_stands_in_for_lost_ones(
    project, accepting, outputs
):
    contract = accepting()
    ct.Cache().add(outputs)
    write(outputs, outputs.read_text().replace("Let me think", "It is small"))
    with pytest.raises(ct.InputError, match="has changed"):
        ct.reproduce(contract, project.out)
    outputs.unlink()
    assert ct.reproduce(contract, project.out).verdict == "replayed"


def test_other_outputs_cannot_pass_for_the_contracts_own_system(
    project, accepting, outputs, tmp_path
):
    system = project.card(
        "model",
        "TaskSolution",
        isBasedOn=LAB + "sizes",
        implementation={"@type": "SoftwareApplication", "name": "M"},
    )
    contract = accepting(solution=LAB + "model")
    assert (
        ct.reproduce(contract, tmp_path / "own", solution=system, outputs=outputs).verdict
        == "replayed"
    )
    other = write(tmp_path / "other.jsonl", outputs.read_text().replace("think", "see"))
    assert ct.reproduce(contract, project.out, solution=system, outputs=other).verdict == "invalid"


@pytest.mark.parametrize("what", ["table", "other metric"])
def test_a_forged_score_is_caught(project, accepting, what):
    ct.reproduce(accepting({"otherMetrics": ["exact_match"]}), project.out)
    if what == "table":
        table = project.out / "scores.jsonl"
        write(table, table.read_text().replace('"accuracy":0.0', '"accuracy":1.0'))
        forge(project.out)
    else:
        forge(project.out, lambda run: run["evaluationResults"]["otherResults"][0].update(value=1))
    assert statuses(project.verdict()) == ("invalid", NOT_SEEN | {"replay": "fail"})


def test_the_order_of_metrics_is_frozen(project, accepting):
    frozen = json.loads(
        accepting({"metric": ["exact_match", "accuracy"]}, referenceScore=None).read_text()
    )
    assert frozen["evaluator"]["metric"] == "exact_match"
    assert [entry["metric"] for entry in frozen["evaluator"]["otherMetrics"]] == ["accuracy"]


def test_hiding_leaves_out_every_reference_and_the_outputs(project, accepting, tmp_path):
    contract = accepting(
        {"otherMetrics": ["exact_match"]},
        referenceScore=[reference(75), reference(75, metric="em")],
    )
    hidden = ct.freeze(contract, tmp_path / "public.jsonld", hide_reference=True).hidden.to_dict()
    assert "outputs" not in hidden
    assert set(hidden["referenceScore"]) == {"unit", "tolerance", "commitment"}


def test_samples_without_an_answer_are_part_of_the_explanation(tmp_path):
    quiz = Quiz(tmp_path / "quiz", size=2)
    evaluator = {"metric": "pass@1", "onDuplicate": "samples", "extract": "boxed"}
    quiz.accepting(evaluator=evaluator, referenceScore=reference(100))
    texts = [("q0", r"\boxed{0}"), ("q0", "Let me think"), ("q1", r"\boxed{1}")]
    path = write(tmp_path / "out.json", [{"id": id, "prediction": text} for id, text in texts])
    (said,) = ct.reproduce(quiz.path, tmp_path / "run", outputs=path).explanation
    assert said.startswith("Of 2 records, 1 had a sample with no answer. They could add at most 25")


def test_a_new_contract_starts_from_a_file_of_outputs(project):
    out = write(project.folder / "out.csv", "id,prediction\n007,small\n7,big\nNA,big\nd,big\n")
    path = project.folder / "new.jsonld"
    cli(
        "new",
        "contract",
        "--task",
        project.problem,
        "--outputs",
        out,
        "--name",
        "Mine",
        "--out",
        path,
    )
    ct.freeze(path)
    verdict = ct.reproduce(path, project.out)
    assert (verdict.verdict, verdict.score.value) == ("replayed", 0.75)


PUBLISHED = {
    "bbh-direct": ("bbh", "code-davinci-002, direct", "replayed"),
    "bbh-cot": ("bbh", "code-davinci-002, cot", "replayed"),
    "gsm8k-6b-finetuning": ("gsm8k", "6b_finetuning", "replayed"),
    "gsm8k-6b-verification": ("gsm8k", "6b_verification", "replayed"),
    "gsm8k-175b-finetuning": ("gsm8k", "175b_finetuning", "replayed"),
    "gsm8k-175b-verification": ("gsm8k", "175b_verification", "replayed"),
    "mmlu-pro-llama-3-70b": ("mmlu-pro", "Meta-Llama-3-70B", "differs"),
    "mmlu-pro-qwen1-5-72b-chat": ("mmlu-pro", "Qwen1.5-72B-Chat", "differs"),
    "mmlu-pro-llama-3-1-70b": ("mmlu-pro", "Meta-Llama-3_1-70B", "replayed"),
    "alpaca-eval-fusechat-3b": ("alpaca-eval", "FuseChat-Llama-3.2-3B-Instruct", "replayed"),
    "trec-eval-standard": ("trec", "STANDARD", "replayed"),
}


@pytest.fixture(scope="module")
def replayed(published, tmp_path_factory):
    """Gives a bundled contract's run and its verdict, each made only once."""
    top = tmp_path_factory.mktemp("replayed")
    return cache(lambda name: (top / name, ct.reproduce(name, top / name)))


@in_ci
@needs_shared
@pytest.mark.parametrize("name", PUBLISHED)
def test_a_bundled_contract_gives_the_published_outputs_score(published, replayed, name):
    benchmark, system, word = PUBLISHED[name]
    rows = shared_table("published/expected.tsv")
    rows = [row for row in rows if (row["benchmark"], row["system"]) == (benchmark, system)]
    run, verdict = replayed(name)
    assert rows and verdict.verdict == word
    for row in rows:
        if benchmark == "trec":
            value = next(s.value for s in verdict.score.scores if s.metric == row["metric"])
        else:
            value = 100 * verdict.score.groups.get(row["subtask"], verdict.score.value)
        assert f"{value:.4f}" == (row["recomputed"] or row["published"])
    if word == "differs":
        unanswered = int(rows[0]["counts"].split()[1])
        assert f"{unanswered:,} had no answer" in verdict.notes[0]
    if benchmark == "gsm8k":
        marked = (published / "gsm8k/example_model_solutions.jsonl").read_text().splitlines()
        kept = (run / "scores.jsonl").read_text().splitlines()
        assert [json.loads(line)["scores"]["exact_match"] for line in kept] == [
            json.loads(line)[system]["is_correct"] for line in marked
        ]


def test_the_published_paired_tests_come_out(replayed):
    def paired(*names):
        return ct.diff(*(replayed(name)[0] for name in names)).paired

    found = paired("gsm8k-6b-verification", "gsm8k-175b-finetuning")
    assert (found.wins, found.losses, round(found.p, 5)) == (209, 152, 0.00315)
    found = paired("mmlu-pro-llama-3-1-70b", "mmlu-pro-llama-3-70b")
    assert (found.wins, found.losses, round(found.p, 3)) == (1040, 1015, 0.597)
    assert found.truths.count == 3
