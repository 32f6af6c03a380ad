"""A command evaluator that scores each record, and what it is granted."""

import json
from pathlib import Path

import pytest
from outside import needs
from projects import cli, code, write

import croissant_tasks as ct
from croissant_tasks.process import sandbox
from croissant_tasks.scoring import external

START = """
import json, os, sys
rows = json.load(sys.stdin)["rows"]
right = {row["id"]: row["truth"] == row["prediction"] for row in rows}
scores = list(map(int, right.values()))
"""
OUTPUTS = "id,prediction\n007,small\n7,big\nNA,big\nd,big\n"
TOKEN = "s3cret-t0ken"


@pytest.fixture
def calls(monkeypatch):
    made, supervise = [], external.supervise
    monkeypatch.setattr(external, "supervise", lambda *a: made.append(a[0]) or supervise(*a))
    return made


def contract(project, reply, **changes):
    project.program(f"{START}print(json.dumps({reply}))", "scorer")
    own = {"metric": "ours", "groupField": "size", "implementation": code("scorer")}
    return project.frozen(evaluator=project.evaluator | own | changes)


@pytest.mark.parametrize(
    "reply",
    ["{'scores': scores}", "{'scores': dict(reversed(right.items())), 'value': 0.75}"],
)
def test_a_command_that_scores_each_record_runs_once(project, tmp_path, calls, reply):
    found = ct.score(contract(project, reply), write(tmp_path / "p.csv", OUTPUTS), bootstrap=50)
    assert (found.value, found.groups, len(calls)) == (0.75, {"big": 1, "small": 0.5}, 1)


def test_a_value_that_is_not_the_mean_of_the_scores_stands(project, tmp_path):
    path = contract(project, "{'scores': scores, 'value': sum(scores)}")
    found = ct.score(path, write(tmp_path / "p.csv", OUTPUTS))
    assert (found.value, found.groups) == (3, {"big": 2, "small": 1})
    assert 'only its "value" was used' in found.notes[0]


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ("scores[1:]", "number 3 for 4 rows"),
        ("[1, float('nan'), 1, 1]", 'no number for the id "7"'),
    ],
)
def test_scores_that_do_not_fit_the_rows_are_refused(project, tmp_path, scores, words):
    with pytest.raises(ct.ScoringError, match=words):
        ct.score(contract(project, f"{{'scores': {scores}}}"), write(tmp_path / "p.csv", OUTPUTS))


def test_a_command_gets_only_the_secrets_that_it_declares_and_is_granted(
    project, tmp_path, monkeypatch, calls
):
    monkeypatch.setenv("LAB_TOKEN", TOKEN)
    monkeypatch.setenv("OTHER", "x")
    has_them = f"os.environ['LAB_TOKEN'] == {TOKEN!r} and 'OTHER' not in os.environ"
    path = contract(project, f"{has_them} and {{'scores': scores}}", secrets="LAB_TOKEN")
    with pytest.raises(ct.CroissantTasksError, match="pass --secret LAB_TOKEN"):
        ct.run(path, project.out)
    granted = {"secrets": ["LAB_TOKEN", "OTHER"], "catalog": tmp_path / "catalog"}
    assert (ct.reproduce(path, project.out, **granted).verdict, len(calls)) == ("reproduced", 1)
    first = json.loads((project.out / "scores.jsonl").read_text().splitlines()[0])
    assert first["scores"] == {"ours": 1}
    assert "pass --secret LAB_TOKEN" in project.verdict().axes["replay"].reason
    assert cli("verify", project.out, "--contract", path, "--secret", "LAB_TOKEN").exit_code == 0


@pytest.mark.parametrize("reply", ["os.environ['LAB_TOKEN']", "sys.exit(os.environ['LAB_TOKEN'])"])
def test_a_secret_is_blanked_from_errors(project, tmp_path, monkeypatch, reply):
    monkeypatch.setenv("LAB_TOKEN", TOKEN)
    path, given = contract(project, reply, secrets="LAB_TOKEN"), write(tmp_path / "p.csv", OUTPUTS)
    done = cli("score", path, "--predictions", given, "--secret", "LAB_TOKEN")
    assert "[secret]" in done.output and TOKEN not in done.output


def test_a_command_has_the_network_only_if_its_card_says_so(project, tmp_path):
    needs(sandbox.available(), "bubblewrap")
    ours, given = str(Path("/proc/self/ns/net").readlink()), write(tmp_path / "p.csv", OUTPUTS)
    reply = f"{{'scores': [os.readlink('/proc/self/ns/net') == {ours!r}] * 4}}"
    assert ct.score(contract(project, reply), given).value == 0
    assert ct.score(contract(project, reply, network=True), given).value == 1
