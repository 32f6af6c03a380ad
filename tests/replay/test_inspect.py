"""Reading Inspect's logs, with no need for Inspect."""

import json
import math
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from inspect_logs import saved, scored, small_log, values
from outside import SHARED, needs_shared

from croissant_tasks.errors import InputError, ScoringError
from croissant_tasks.formats.inspect_ai import json_log
from croissant_tasks.formats.inspect_ai import log as inspect_ai
from croissant_tasks.scoring.harnesses.inspect_ai.releases import rules_of

SUMS = [("4", "It is 4.", "4", "C"), ("5", "It is 25, né", "25", "I"), ("6", "Who knows", "", "I")]


@pytest.fixture
def log():
    return small_log(SUMS, numeric=True)


@pytest.mark.parametrize(
    "write",
    [
        lambda log: json.dumps(log, separators=(",", ":")),
        lambda log: json.dumps(log, sort_keys=True),
        lambda log: "\ufeff" + json.dumps(log, indent=1, ensure_ascii=False).replace("\n", "\r\n"),
    ],
)
def test_a_log_that_was_saved_again_gives_the_same(log, tmp_path, write):
    (path := tmp_path / "LOG.JSON").write_bytes(write(log).encode())
    _, table = scored(path)
    assert inspect_ai.recognises(tmp_path)
    assert (values(table), table.contradictions) == ({"accuracy": 1 / 3}, ())
    assert (table.answers.values, table.null) == (["4", "25", None], [2])


JSON = st.recursive(
    st.booleans() | st.integers(-9, 2**60) | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    JSON, st.lists(JSON, max_size=3), st.integers(1, 9) | st.just(999), st.sampled_from([None, 2])
)
def test_json_is_read_alike_wherever_a_chunk_ends(tmp_path_factory, other, samples, chunk, indent):
    path = tmp_path_factory.getbasetemp() / "chunks.json"
    samples = [
        {"id": each, "epoch": 1, "more": [{}, {"epoch": each}][n % 2]}
        for n, each in enumerate(samples)
    ]
    log = {"a": other, "samples": samples, "reductions": [other, samples], "z": -1.5e-7}
    path.write_bytes(json.dumps(log, indent=indent, ensure_ascii=False).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_log, "_CHUNK", chunk)
        found = list(json_log.members(path))
    assert found == [("a", other), *(("samples", each) for each in samples), ("z", -1.5e-7)]


def test_a_log_that_is_cut_off_anywhere_says_so(log, tmp_path):
    path = saved(log, tmp_path)
    text = path.read_text()
    for end in [*range(0, len(text), 13), len(text) - 1]:
        path.write_text(text[:end])
        with pytest.raises(InputError, match=r"log\.json:\d+: the log is cut off"):
            scored(path)


def test_broken_json_is_reported_with_its_line(log, tmp_path):
    path = saved(log, tmp_path)
    text = path.read_text().replace('"Sum 2?"', "Sum 2?")
    path.write_text(text)
    line = text[: text.index("Sum 2?")].count("\n") + 1
    with pytest.raises(InputError, match=f"log.json:{line}: expecting value"):
        scored(path)
    path.write_text(json.dumps(log)[:-1] + ",}")
    with pytest.raises(InputError, match=r"log\.json:1: expecting value"):
        scored(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log["samples"].pop(), "the results are of 3 samples, but the log has 2"),
        (lambda log: log["samples"][1].update(id=1), 'the sample "1" is there twice'),
        (lambda log: log["samples"][1].pop("target"), 'sample number 2 has no "target"'),
        (lambda log: log["samples"][1].update(output=[1]), "sample number 2 is malformed"),
        (lambda log: log["eval"].update(dataset={"sample_ids": [1, 2, 9]}), "does not belong"),
        (lambda log: log.update(status="cancelled"), "the run was cancelled"),
        (lambda log: log.update(status="started"), "the run has not finished"),
        (lambda log: log.pop("eval"), 'has no "eval"'),
        (lambda log: log["results"]["scores"][0].update(params="x"), "params must be an object"),
    ],
)
def test_a_log_that_does_not_fit_together_is_refused(log, tmp_path, change, message):
    change(log)
    with pytest.raises(InputError, match=message):
        scored(saved(log, tmp_path))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_later_of_two_entries_for_a_sample_counts(log, tmp_path):
    samples = log.pop("samples")
    with zipfile.ZipFile(path := tmp_path / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        for sample in [samples[0] | {"scores": {}, "error": {"message": "Busy"}}, *samples]:
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
        archive.writestr("header.json", json.dumps(log))
    assert values(scored(path)[1]) == {"accuracy": 1 / 3}


def test_a_failed_run_in_a_folder_does_not_hold_up_the_others(log, tmp_path):
    saved(log | {"status": "error"}, tmp_path).rename(tmp_path / "first.json")
    saved(log, tmp_path)
    (tmp_path / "notes.json").write_text("[]")
    failed, done = inspect_ai.read([tmp_path])
    assert (failed.scores, done.scores[0].value) == ((), 1 / 3)
    assert "the run failed" in failed.notes[0]


def test_a_judgement_of_nan_is_left_out(tmp_path):
    log = small_log([("", "", "", grade) for grade in ("C", "P", math.nan)], "grader")
    _, table = scored(saved(log, tmp_path))
    assert (values(table), len(table.ids)) == ({"accuracy": 0.75}, 2)


@pytest.mark.parametrize(
    ("scorer", "options", "record", "until"),
    # From Inspect's changelog.
    [
        ("match", {"numeric": True}, ("5", "It is 25", "25", "C"), "0.3.220"),
        ("exact", {}, ("hello world", "world hello", "world hello", "C"), "0.3.252"),
        ("answer", {"pattern": "letter"}, ("A", "ANSWER: A\nANSWER: B", "A", "C"), "0.3.220"),
    ],
)
def test_a_log_is_scored_by_the_rules_of_its_release(tmp_path, scorer, options, record, until):
    for release, expected in ((until, 1), ("0.3.260", 0)):
        log = small_log([record], scorer, release, **options)
        if scorer == "exact":
            del log["samples"][0]["scores"][scorer]["explanation"]
        _, table = scored(saved(log, tmp_path))
        assert (values(table), bool(table.contradictions)) == ({"accuracy": expected}, not expected)


def test_a_release_between_known_ones_may_follow_either():
    found = [rules_of(release) for release in ("0.3.280", "0.3.221.dev4+g1", "0.3.230", "1.0")]
    assert found == [[298, 260], [221, 206], [221], [298]]


def test_a_slow_pattern_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("croissant_tasks.base.patterns.MAX_SECONDS", 0.05)
    log = small_log([("a", "a" * 60 + "!", "", "I")], "pattern", pattern="^(a|aa)+$")
    with pytest.raises(ScoringError, match="took over"):
        scored(saved(log, tmp_path))


def test_a_scorer_with_an_option_that_we_do_not_know_is_only_added_up(tmp_path):
    _, table = scored(saved(small_log(SUMS, tolerance=0.1), tmp_path))
    assert (values(table), table.measures[0].judged) == ({"accuracy": 1 / 3}, True)


@needs_shared
@pytest.mark.parametrize("name", ["success-arc-easy.json", "success-popularity.json"])
def test_published_logs_of_earlier_releases_are_recomputed(name):
    path = SHARED / "formats/inspect-log" / name
    [stated] = json.loads(path.read_text())["results"]["scores"]
    _, table = scored(path)
    assert values(table) == {"accuracy": stated["metrics"]["accuracy"]["value"]}
    assert (table.measures[0].judged, table.contradictions) == (False, ())
