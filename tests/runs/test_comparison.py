"""`ct diff` says whether one run beats another, on the records that both have."""

import json
import shutil

import pytest
from inspect_logs import saved, small_log
from outside import ROOT
from projects import PREDICT, cli, code, forge
from quizzes import Quiz
from scipy import stats

import croissant_tasks as ct

STORED = ROOT / "tests/release/stored/0.1.0"


def quiz_with(folder, size=40, changed=(), **evaluator):
    quiz = Quiz(folder, size, changed)
    quiz.accepting(evaluator=evaluator)
    return quiz


@pytest.fixture(scope="module")
def runs(tmp_path_factory, own_cache):
    quiz = quiz_with(tmp_path_factory.mktemp("paired") / "quiz", promptField="asked")
    first = quiz.replayed(range(30), "A", asked=lambda n: f"Q{n}?")
    return first, quiz.replayed(range(12, 33), "B", asked=lambda n: f"Q{n}" + "?!"[n in (5, 6)])


def test_right_and_wrong_get_mcnemars_test(runs):
    paired = json.loads(cli("diff", *runs, "--format", "json").stdout)["paired"]
    assert [paired[key] for key in ("test", "wins", "losses", "ties")] == ["mcnemar", 12, 3, 25]
    assert (paired["difference"], paired["p"]) == pytest.approx(
        (9 / 40, stats.binomtest(3, 15).pvalue)
    )
    assert 0 < paired["interval"][0] < 9 / 40 < paired["interval"][1]
    assert [example["id"] for example in paired["prompts"]["examples"]] == ["q5", "q6"]
    flip = {"id": "q30", "first": "32", "second": "30", "truth": "30", "better": "second"}
    assert paired["flipped"][3] == flip | {"scores": [0, 1]}
    text = cli("diff", *runs[::-1]).stdout
    assert paired["systems"] == ["A", "B"] and "prompts: 2 differ" in text
    assert "A is significantly better" in text and "0.525 for B and 0.75 for A" in text
    assert "B wins 3, loses 12" in text
    assert ["q30", "B", "30", "30", "32"] in map(str.split, text.splitlines())


def test_two_runs_of_one_system_are_numbered(tmp_path):
    quiz = quiz_with(tmp_path / "quiz")
    worse = quiz.replayed(range(5), "A").rename(tmp_path / "worse")
    assert (
        "Run 2 is significantly better" in cli("diff", worse, quiz.replayed(range(35), "A")).stdout
    )


def test_a_mistyped_run_is_named(runs, tmp_path):
    with pytest.raises(ct.CroissantTasksError, match="no-such-run"):
        ct.diff(runs[0], tmp_path / "no-such-run")
    with pytest.raises(ct.CroissantTasksError, match="only be compared with another run"):
        ct.diff("wine-qda", runs[0])


def test_each_run_keeps_its_own_truth_and_unshared_records_are_counted(runs, tmp_path):
    revised = quiz_with(tmp_path / "revised", size=36, changed=(0, 1)).replayed(range(30), "C")
    paired = ct.diff(runs[0], revised).paired
    assert (paired.records, paired.left_out, paired.wins, paired.losses) == (36, (4, 0), 2, 0)
    assert (paired.truths.count, paired.prompts) == (2, None)
    assert "truths: 2 differ, and each run is scored on its own: q0 (0 → 1)" in (
        cli("diff", runs[0], revised).stdout
    )


@pytest.mark.parametrize(
    ("terms", "reason"),
    [
        ({"changed": range(30)}, "the data is not the same"),
        ({"metric": "mae"}, "one is scored by accuracy, and the other by mae"),
    ],
)
def test_other_data_or_another_metric_is_not_paired(runs, tmp_path, terms, reason):
    found = ct.diff(runs[0], quiz_with(tmp_path / "other", **terms).replayed(range(9), "C"))
    assert (found.to_dict()["paired"], reason in found.unpaired) == (None, True)


def test_a_macro_average_is_not_paired_with_a_pooled_one(tmp_path):
    pooled = quiz_with(tmp_path / "pooled", groupField="level").replayed(range(20), "A")
    quiz = quiz_with(tmp_path / "macro", groupField="level", aggregation="macro")
    runs = quiz.replayed(range(20), "B"), quiz.replayed(range(10, 40), "C")
    assert "combine their subtasks" in ct.diff(pooled, runs[0]).unpaired
    paired = ct.diff(*runs).paired
    assert (paired.test, paired.scores) == ("bootstrap", pytest.approx((2 / 3, 1 / 2)))


def test_a_lower_error_wins_and_clusters_are_resampled_whole(tmp_path):
    quiz = quiz_with(tmp_path / "quiz", metric="mae", clusterField="passage")
    runs = quiz.replayed(range(35), "A"), quiz.replayed(range(5), "B")
    paired = ct.diff(*runs).paired
    assert (paired.difference, paired.wins, paired.losses, paired.clusters) == (-1.5, 30, 0, 8)
    by_passage = stats.ttest_1samp([0] + [-2] * 6 + [0], 0).confidence_interval()
    assert paired.interval == pytest.approx(by_passage, abs=0.05)
    assert "A is significantly better" in cli("diff", *runs).stdout
    lines = (runs[0] / "scores.jsonl").read_text().splitlines()
    without = ({k: v for k, v in json.loads(line).items() if k != "cluster"} for line in lines)
    (runs[0] / "scores.jsonl").write_text("".join(json.dumps(line) + "\n" for line in without))
    forge(runs[0])
    assert ct.verify(runs[0]).verdict == "invalid"


def test_a_corpus_metric_is_paired_by_a_bootstrap(tmp_path):
    quiz = quiz_with(tmp_path / "quiz", metric="rmse")
    paired = ct.diff(quiz.replayed(range(30), "A"), quiz.replayed(range(5), "B")).paired
    # Ten and 35 of the 40 answers are off by 2.
    one, other = (2 * (wrong / 40) ** 0.5 for wrong in (10, 35))
    assert (paired.test, paired.difference) == ("bootstrap", pytest.approx(one - other))
    assert paired.interval[1] < 0 and paired.p < 0.01
    assert (paired.wins, paired.losses, paired.ties) == (25, 0, 15)


def test_long_answers_are_shortened_in_text_and_whole_in_json(project, tmp_path):
    first = shutil.move(project.run().folder, tmp_path / "first")
    second = project.run(PREDICT.replace("'big'", "'big' * 300")).folder
    assert max(map(len, cli("diff", first, second).stdout.splitlines())) < 200
    assert "big" * 300 in [change.after for change in ct.diff(first, second).differences]


def test_runs_of_the_first_release_are_scored_again():
    paired = ct.diff(STORED / "run", STORED / "hidden-run").paired
    assert (paired.test, paired.records, paired.scores[0]) == ("mcnemar", 4, 0.75)


def test_an_evaluators_code_is_never_run(project, monkeypatch):
    project.program("print('{\"value\": 0.75}')", "grader")
    run = project.run(
        evaluator=project.evaluator | {"metric": "own", "implementation": code("grader")}
    )
    monkeypatch.setattr("subprocess.Popen", None)
    assert run.score, run.reason
    assert "not run for a comparison" in ct.diff(run, run).unpaired


def test_a_record_whose_answer_hides_its_change_is_shown_by_its_scores(tmp_path):
    runs = []
    for answer, grade in (("4", "C"), ("5", "I")):
        log = small_log([("4", "4", "4", "C"), ("4", answer, answer, grade)] * 2)
        log["eval"]["config"] = {"epochs": 2}
        for number, sample in enumerate(log["samples"]):
            sample |= {"id": number // 2, "epoch": number % 2 + 1, "input": "2 + 2?"}
        runs.append(ct.replay(saved(log, tmp_path), out=tmp_path / grade).runs[0].path)
    found = ct.diff(*runs)
    changed = [d[1:] for d in found.differences if d.where.startswith("samples")]
    assert changed == [("score 1.0", "score 0.5")] * 2
    assert "score 0.5" in cli("diff", *runs).stdout
