"""Importing a file again, where version 0.1.0 read it differently."""

import hashlib
import json

import pytest
from projects import write

import croissant_tasks as ct
from croissant_tasks.cards.identity import Links
from croissant_tasks.catalog.reports.leaderboard import boards
from croissant_tasks.formats import to_cards
from croissant_tasks.formats.model import typed_task
from croissant_tasks.results.model import ReportedScore, Setting, System, Task
from croissant_tasks.results.reported import reported_scores

TASK = "https://w3id.org/croissant-tasks/imported/lm-eval/t"
AT = Setting(Task(TASK), harness="lm-eval")
ACC = ReportedScore(System("m"), AT, "acc", "0.5", "fraction")


def source(path, format):
    sha = hashlib.sha256(path.read_bytes()).hexdigest()
    return {"@type": "FileObject", "name": path.name, "encodingFormat": format, "sha256": sha}


def released(folder, path, *scores, format="lm-eval-results"):
    """Stores the card that 0.1.0 made of a file, given the scores that it read there."""
    origin = source(path, format)
    by_id = {to_cards.result_id(score): score for score in scores}
    (card,) = to_cards.result_cards(to_cards.solutions(by_id, origin), 1)
    return write(folder / f"old-{path.stem}.jsonld", card | {"wasDerivedFrom": origin})


def results(path, args="pretrained=m", **scores):
    return write(path, {"results": {"t": scores or {"acc": 0.5}}, "config": {"model_args": args}})


def held(folder):
    cards = map(ct.load_card, folder.rglob("*.jsonld"))
    return [score for card in cards for score in reported_scores(card, Links(None))]


def rows(folder):
    return sorted((score.system, score.metric, score.text, score.unit) for score in held(folder))


@pytest.mark.parametrize("into", ["catalog", "out"])
def test_a_corrected_score_replaces_the_old_one_and_the_others_keep_their_ids(tmp_path, into):
    home, file = tmp_path / "home", results(tmp_path / "r.json", acc=0.5, bleu=0.8, bypass=999)
    misread = (
        ReportedScore(System("m"), AT, "bleu", "0.8"),
        ReportedScore(System("m"), AT, "bypass", "999"),
    )
    released(home, file, ACC, *misread)
    done = ct.import_files(file, "lm-eval-results", **{into: home})
    assert rows(home) == [("m", "acc", "0.5", "fraction"), ("m", "bleu", "0.8", "percent")]
    assert (done.scores, done.known) == (0, 2)
    assert sum(note.startswith("Corrected") for note in done.notes) == 2
    assert to_cards.result_id(ACC) in "".join(path.read_text() for path in home.rglob("*.jsonld"))
    assert ct.import_files(file, "lm-eval-results", **{into: home}).cards == ()


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_checkpoint_that_was_lost_as_a_repeat_is_recovered(tmp_path, order):
    files = [results(tmp_path / f"{n}/r.json", {"load": "a", "iteration": n}) for n in (0, 1)]
    released(tmp_path / "out", files[0], ACC._replace(system=System()))
    new = [ct.import_files(files[n], "lm-eval-results", out=tmp_path / "out").scores for n in order]
    assert new == list(order)
    assert [row[0] for row in rows(tmp_path / "out")] == ["a @ step 0", "a @ step 1"]


def test_an_old_score_stays_if_another_file_still_gives_it(tmp_path):
    files = [
        results(tmp_path / "a.json", "pretrained=m,dtype=float16"),
        results(tmp_path / "b.json"),
    ]
    released(tmp_path / "out", files[0], ACC)
    ct.import_files(files, "lm-eval-results", out=tmp_path / "out")
    assert [row[0] for row in rows(tmp_path / "out")] == ["m", "m @ dtype=float16"]


def test_a_file_that_grew_since_is_not_doubled_but_another_run_of_its_name_is_kept(tmp_path):
    file = results(tmp_path / "r.json", "pretrained=m,dtype=float16")
    five_shot = ACC._replace(setting=AT._replace(protocol='{"shots": 5}'))
    released(tmp_path / "out", file, ACC, five_shot)
    results(file, "pretrained=m,dtype=float16", acc=0.5, f1=0.25)
    assert ct.import_files(file, "lm-eval-results", out=tmp_path / "out").scores == 1
    assert sorted((s.system, s.metric, s.setting.get("shots")) for s in held(tmp_path / "out")) == [
        ("m", "acc", "5"),
        ("m @ dtype=float16", "acc", None),
        ("m @ dtype=float16", "f1", None),
    ]


def test_one_file_may_be_imported_for_two_systems_and_one_name_may_hold_two_runs(tmp_path):
    for system, args in (("a", ""), ("b", ""), ("b", "dtype=float16")):
        file = results(tmp_path / "r.json", args)
        ct.import_files(file, "lm-eval-results", out=tmp_path / "out", system=system)
    assert [row[0] for row in rows(tmp_path / "out")] == ["a", "b", "b @ dtype=float16"]


@pytest.mark.parametrize("into", ["catalog", "out"])
def test_a_task_that_lost_its_white_space_is_corrected_unless_it_was_edited(tmp_path, into):
    file, home = write(tmp_path / "t.yaml", {"task": "t", "until": ["\nQ:"]}), tmp_path / "home"
    ct.import_files(file, "lm-eval-task", **{into: home})
    (path,) = home.rglob("*.jsonld")
    card = json.loads(path.read_text())
    write(path, card | {"protocol": {"until": ["Q:"]}})
    assert "Corrected" in ct.import_files(file, "lm-eval-task", **{into: home}).notes[-1]
    assert [json.loads(path.read_text()) for path in home.rglob("*.jsonld")] == [card]
    write(path, card | {"description": "Ours."})
    with pytest.raises(ct.InputError, match="other content"):
        ct.import_files(file, "lm-eval-task", **{into: home})


def test_a_stored_direction_that_contradicts_the_metric_is_doubted_on_the_board(tmp_path):
    for name, value in (("good", "40"), ("bad", "90")):
        score = ReportedScore(System(name), AT, "ter", value, lower_is_better=False)
        released(tmp_path, results(tmp_path / f"{name}.json", ter=int(value)), score)
    (board,) = boards(held(tmp_path), {})
    assert [entry.system for entry in board.entries] == ["good", "bad"]
    assert "says that higher is better" in board.notes[0]


def test_a_score_that_kept_its_markdown_or_lost_a_bracket_is_replaced(tmp_path):
    home, link = tmp_path / "home", "[m](https://lab.test)"
    file = write(tmp_path / "t.csv", f"model;Sums (8-shot, CoT)\n{link};<u>50</u>\n")
    at = Setting(typed_task("Sums , CoT)"), protocol='{"shots": 8}')
    released(home, file, ReportedScore(System(link), at, None, "<u>50</u>"), format="csv")
    ct.import_files(file, "csv", out=home)
    assert [(score.system, score.value) for score in held(home)] == [("m", 50)]
