"""Reading lm-eval's logs and scoring them, without cards."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from lm_eval_logs import FIRST, PICK, SUMS, Log, pick, row, sums, written
from sklearn.metrics import f1_score, matthews_corrcoef

from croissant_tasks.api.replay_cards import OUTPUTS, RECORDS, write_samples
from croissant_tasks.cards.model.evaluator import Evaluator
from croissant_tasks.errors import InputError
from croissant_tasks.formats.lm_eval import log as lm_eval
from croissant_tasks.scoring.harnesses import score_log
from croissant_tasks.scoring.harnesses.lm_eval import aggregations, metrics
from croissant_tasks.scoring.records import summarise


def tables(*paths):
    found = {}
    for task in lm_eval.read(paths):
        with tempfile.TemporaryDirectory() as scratch:
            folder = write_samples(task, Path(scratch)).folder
            evaluator = Evaluator("any", harness="lm-eval", parameters=task.parameters)
            found[task.setting.task.name] = score_log(evaluator, folder / OUTPUTS, folder / RECORDS)
    return found


def scores(table):
    return {score.metric: pytest.approx(score.value) for score in summarise(table).scores}


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "log", sums=sums(), pick=pick())


def test_each_chain_of_filters_has_its_score(log):
    table = tables(log.save())["sums"]
    assert scores(table) == {"exact_match,strict": 0.25, "exact_match,loose": 0.5}
    assert (table.answers.values, table.null) == (["4", None, "8", "12,"], [1])
    assert table.contradictions == ()


@pytest.mark.parametrize("is_chat", [False, True])
def test_acc_norm_divides_by_the_length_of_a_choice_without_its_delimiter(log, is_chat):
    if is_chat:
        log.results["chat_template"] = "{{ messages }}"
        for request in (r for one in log.samples["pick"] for r in one["arguments"].values()):
            request["arg_1"] = request["arg_1"].lstrip()
    table = tables(log.save())["pick"]
    assert scores(table) == {"acc": 1 / 3, "acc_norm": 2 / 3}
    assert (table.truths.values, table.contradictions) == (["a", "four", "cd"], ())


@pytest.mark.parametrize(
    ("task", "lines", "change", "said"),
    [
        ("sums", (2, 6), {"resps": [["#### 6"]]}, 'record 2, the log has the answer "8", not "6"'),
        ("sums", (2,), {"resps": [["#### 6"]]}, "record 2, its lines, one for each filter, have"),
        ("sums", (1,), {"exact_match": 1.0}, 'record 1, the log has exact_match,strict "1.0"'),
        ("pick", (0,), {"resps": [[["-1.5", "False"]], [["-6.0", "False"]]]}, "record 0, the log"),
    ],
)
def test_a_change_that_keeps_the_total_is_a_contradiction(log, task, lines, change, said):
    for line in lines:
        log.samples[task][line] |= change
    count, example = tables(log.save())[task].contradictions
    assert "for 1 of" in count
    assert said in example


def drop_last_line(log):
    log.samples["sums"].pop()


def drop_a_record(log):
    log.samples["pick"].pop()


def other_prompts(log):
    log.samples["pick"][0]["prompt_hash"] = "0" * 64


def repeat_a_line(log):
    log.samples["pick"].append(log.samples["pick"][0])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (drop_last_line, "cut off.* 3 whole samples of 4"),
        (drop_a_record, "cut off.* 2 whole samples of 3"),
        (lambda log: log.samples["pick"].clear(), "cut off: it has no samples"),
        (other_prompts, 'do not belong to results_.*"task_hashes"'),
        (repeat_a_line, "jsonl:4: the doc_id 0 is repeated"),
        (lambda log: log.samples["pick"][1].update(target="0"), ':2: "target" was changed'),
        (lambda log: log.samples["pick"][1].pop("resps"), ':2: this sample has no "resps"'),
        (lambda log: log.samples["pick"][1].update(doc=3), ":2: this is not a sample of"),
        (lambda log: log.samples["pick"][1].update(resps=[[["x", "y"]]]), "record 1 cannot be"),
        (lambda log: log.samples["sums"][1].update(filter="new"), 'belong.*the filter "new"'),
        (lambda log: log.samples.update(pick=log.samples["sums"]), "do not belong|does not fit"),
        (lambda log: log.samples.update(new=log.samples["sums"]), "which has no such task"),
    ],
)
def test_samples_that_do_not_fit_their_results_are_refused(log, damage, message):
    damage(log)
    with pytest.raises(InputError, match=message):
        tables(log.save())


def test_a_log_that_is_cut_at_any_byte_is_refused(log):
    log.save()
    for path in (log.samples_file("pick"), log.results_file):
        whole = path.read_bytes()
        for end in range(0, len(whole) - 1, 37):
            path.write_bytes(whole[:end])
            with pytest.raises(InputError, match=path.name):
                tables(log.folder)
        path.write_bytes(whole)


def test_samples_of_another_run_are_not_paired_with_a_results_file(log):
    log.save()
    log.samples_file("pick").rename(log.folder / "samples_pick_2026-04-01T00-00-00.1.jsonl")
    with pytest.raises(InputError, match=r"do not belong to results_2026-03.*another run"):
        tables(log.folder)


def test_a_path_is_a_folder_of_runs_or_a_results_file_or_a_samples_file(log):
    log.save()
    Log(log.folder, "other", "2026-04-01T00-00-00", pick=pick()).save()

    def found(*paths):
        return [(task.system.name, task.setting.task.name) for task in lm_eval.read(paths)]

    own = [("tiny", "sums"), ("tiny", "pick")]
    assert found(log.folder.parent) == found(*log.folder.iterdir()) == [*own, ("other", "pick")]
    assert found(log.results_file) == own
    assert found(log.samples_file("pick")) == own[1:]


def with_bom_and_crlf(log):
    for path in log.save().iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))


def renamed(log):
    log.save()
    log.results_file.rename(log.folder / "mine.json")
    log.samples_file("pick").rename(log.folder / "pick.jsonl")


def as_python_gives_them(log):
    for one in log.samples["pick"]:
        one["filtered_resps"] = [[float(value), False] for value, _ in one["filtered_resps"]]
        one["resps"], one["target"] = (
            [[each] for each in one["filtered_resps"]],
            one["doc"]["label"],
        )
        one["arguments"] = [list(request.values()) for request in one["arguments"].values()]
    del log.results["task_hashes"]
    log.folder.mkdir()


def inside_the_results(log):
    as_python_gives_them(log)
    (log.folder / "all.json").write_text(json.dumps(log.results | {"samples": log.samples}))


def as_release_0_4_2(log):
    as_python_gives_them(log)
    del log.results["n-samples"]
    (log.folder / "results.json").write_text(json.dumps(log.results))
    for name, rows in log.samples.items():
        old = [{k: v for k, v in r.items() if k != "filter" and "hash" not in k} for r in rows]
        (log.folder / f"pretrained__tiny_{name}.jsonl").write_text(json.dumps(old, indent=2))


@pytest.mark.parametrize("save", [with_bom_and_crlf, renamed, inside_the_results, as_release_0_4_2])
def test_other_forms_of_a_log_give_the_same_scores(log, save):
    save(log)
    found = tables(log.folder)
    assert scores(found["sums"]) == {"exact_match,strict": 0.25, "exact_match,loose": 0.5}
    assert scores(found["pick"]) == {"acc": 1 / 3, "acc_norm": 2 / 3}
    assert found["sums"].contradictions == found["pick"].contradictions == ()


@pytest.mark.parametrize(
    ("answer", "value", "note"), [("4", 1, None), ("4 ", 0, "0.4.9.2"), (" 4 ", 0, "0.4.4")]
)
def test_an_earlier_release_s_filter_is_recognised(tmp_path, answer, value, note):
    chain = {"name": "bare", "filter": [{"function": "remove_whitespace"}, FIRST]}
    task = SUMS | {"filter_list": [chain]}, written([("4", "  4 ", answer)], ["bare"])
    table = tables(Log(tmp_path, t=(*task, {"exact_match,bare": value})).save())["t"]
    assert (scores(table), table.contradictions) == ({"exact_match,bare": value}, ())
    assert note in table.notes[0] if note else not table.notes


def test_a_task_s_own_code_is_added_up_or_left_out(tmp_path):
    code = "def judge(doc, results):\n    raise SystemExit"
    listed = [{"metric": "kind", "aggregation": "mean"}, {"metric": "odd", "aggregation": code}]
    config = {"doc_to_target": "answer", "process_results": code, "metric_list": listed}
    rows = [
        row(n, {}, "x", [("?", {})], [["hi"]], ["hi"], odd=1, **kind)
        for n, kind in enumerate([{"kind": True}, {}, {"kind": "0.5"}])
    ]
    Log(tmp_path, t=(config, rows, {"kind,none": 0.75, "odd,none": 3})).save()
    (task,), table = lm_eval.read([tmp_path]), tables(tmp_path)["t"]
    assert task.notes == ("odd is not replayed: the task's own code adds up its records' scores.",)
    assert scores(table) == {"kind": 0.75}
    assert table.measures[0].judged


@pytest.mark.parametrize("reported", [(1 + 1) / (3 + 1), (1 / 3 + 1) / 2])
def test_a_group_weights_its_tasks_as_its_score_shows(tmp_path, reported):
    log = Log(tmp_path, big=pick(), small=pick([(["a", "b"], 0, [-1, -2], 1.0, 1.0)], 1, 1))
    log.results["results"]["both"] = {"acc,none": reported}
    log.results["group_subtasks"] = {"both": ["big", "small"]}
    score = summarise(tables(log.save())["both"])
    assert score.value == pytest.approx(reported)
    assert score.groups == {"big": pytest.approx(1 / 3), "small": 1}


@pytest.mark.parametrize(("error", "by_size"), [(0.25, False), (0.28, True), ("N/A", True)])
def test_a_group_of_tied_tasks_weights_them_as_its_standard_error_shows(tmp_path, error, by_size):
    right, wrong = (["a", "b"], 0, [-1, -2], 1.0, 1.0), (["a", "b"], 1, [-1, -2], 0.0, 0.0)
    log = Log(
        tmp_path, big=pick([right, wrong] * 2, 0.5, 0.5), small=pick([right, wrong], 0.5, 0.5)
    )
    rows = log.results["results"]
    rows["big"]["acc_stderr,none"], rows["small"]["acc_stderr,none"] = 0.3, 0.4
    rows["both"] = {"acc,none": 0.5, "acc_stderr,none": error}
    log.results["group_subtasks"] = {"both": ["big", "small"]}
    (both,) = (task for task in lm_eval.read([log.save()]) if task.setting.task.name == "both")
    assert both.parameters["measures"][0]["bySize"] is by_size
    assert ("both ways give this score" in "".join(both.notes)) is by_size


def test_a_slow_pattern_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("croissant_tasks.base.patterns.MAX_SECONDS", 0.05)
    chain = {"name": "s", "filter": [{"function": "regex", "regex_pattern": "(a|aa)+$"}, FIRST]}
    rows = written([("4", "a" * 99 + "!", "")], ["s"])
    Log(tmp_path, t=(SUMS | {"filter_list": [chain]}, rows, {"exact_match,s": 0})).save()
    with pytest.raises(InputError, match="took over"):
        tables(tmp_path)


LIKELIHOODS = st.floats(max_value=0) | st.sampled_from([-1.0, float("nan")])


@given(st.lists(st.tuples(LIKELIHOODS, st.text("aé", max_size=3)), min_size=1, max_size=5))
def test_a_choice_is_made_as_by_numpy(choices):
    values, texts = zip(*choices, strict=True)
    with np.errstate(all="ignore"):
        best, per_letter = np.argmax(values), np.argmax(np.divide(values, list(map(len, texts))))
    task = {"outputType": PICK["output_type"], "metrics": {"acc": {}, "acc_norm": {}}}
    truth = {"choices": list(texts), "target": int(per_letter)}
    answer, items = metrics.scorer(task, ())([[str(v), "False"] for v in values], truth)
    assert (answer, items["acc_norm"]) == (best, 1)


def aggregated(name, items):
    how = aggregations.aggregation(name)
    return pytest.approx(how.score(how.rows([list(item) for item in items])), abs=1e-9)


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=12))
def test_f1_and_mcc_are_those_of_scikit_learn(pairs):
    binary = np.array(pairs) % 2
    assert aggregated("matthews_corrcoef", pairs) == matthews_corrcoef(*np.array(pairs).T)
    assert aggregated("f1", binary) == f1_score(*binary.T)


SENTENCES = st.lists(st.sampled_from(["the", "cat", "Sat", "."]), max_size=7).map(" ".join)


@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=3))
def test_translation_metrics_are_those_of_sacrebleu(pairs):
    golds, answers = zip(*pairs, strict=True)
    assert aggregated("bleu", pairs) == sacrebleu.corpus_bleu(answers, [golds]).score
    assert aggregated("ter", pairs) == sacrebleu.corpus_ter(answers, [golds]).score
    assert (
        aggregated("chrf++", pairs) == sacrebleu.corpus_chrf(answers, [golds], word_order=2).score
    )
