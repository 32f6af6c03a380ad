"""Input past each limit in docs/limits.md is refused, with a message that names the limit."""

import io
import json
import os
import zipfile
from pathlib import Path

import pytest
from outside import in_ci
from projects import CONTEXT, PREDICT, cli, code, write

import croissant_tasks as ct

MiB, GiB = 2**20, 2**30
MODEL = "--model m --model-url http://127.0.0.1:1/v1"
SCORE = "score --metric accuracy --truth t --predictions"


@pytest.fixture(autouse=True)
def here(project, monkeypatch):
    monkeypatch.chdir(project.folder)


def refused(command, words):
    result = cli(*command.split())
    assert result.exit_code in (1, 2) and words in result.output, result.output


@pytest.mark.parametrize(
    ("name", "size", "command", "words"),
    [
        ("c.jsonld", 16 * MiB, "check c.jsonld", "16 MiB"),
        ("p.csv", 4 * GiB, f"{SCORE} p.csv", "4 GiB"),
        ("code/model.bin", 2 * GiB, "freeze claim.jsonld", "2 GiB"),
        ("r.json", 512 * MiB, "import r.json --from mteb --out out", "512 MiB"),
        ("r.yaml", 16 * MiB, "import r.yaml --from hf-eval-results --out out", "16 MiB"),
        ("t.xml", 16 * MiB, "import t.xml --from openml-task --out out", "16 MiB"),
        ("paper.pdf", 100 * MiB, f"draft paper.pdf {MODEL}", "100 MiB"),
        ("paper.md", 3_000_000, f"draft paper.md {MODEL}", "3,000,000"),
        ("q.rq", MiB, "catalog query q.rq", "1 MiB"),
    ],
)
def test_a_file_that_is_too_large(name, size, command, words):
    os.truncate(write(Path(name), ""), size + 1)
    refused(command, words)


@pytest.mark.parametrize(
    ("name", "text", "command", "words"),
    [
        (
            "c.jsonld",
            f'{{"@context": "{CONTEXT}", "name": {"[" * 65}{"]" * 65}}}',
            "check c.jsonld",
            "64 levels",
        ),
        (
            "r.yaml",
            "[" * 66 + "]" * 66,
            "import r.yaml --from hf-eval-results --out out",
            "64 levels",
        ),
        ("p.csv", "t,prediction\n1,1\n", f"{SCORE} p.csv --bootstrap 100001", "100,000"),
        ("p.csv", "title\n" * 50 + "t,prediction\n1,1\n", f"{SCORE} p.csv", "line"),
        (
            "p.csv",
            "t,prediction\n" + "".join(f"{n},{n}\n" for n in range(5001)),
            "score --metric mcc --truth t --predictions p.csv",
            "5,000",
        ),
        ("unused", "", "run claim.jsonld --out out --repeat 1001", "1000"),
        ("unused", "", "implement claim.jsonld --out out -n 1001", "1,000"),
    ],
    ids=lambda value: value[:20],
)
def test_too_many_or_too_deep(name, text, command, words):
    write(Path(name), text)
    refused(command, words)


def test_a_chain_of_includes():
    for n in range(23):
        write(Path(f"{n}.yaml"), f"task: t\ninclude: {n + 1}.yaml")
    refused("import 0.yaml --from lm-eval-task --out out", "20 files")


def test_an_archive_that_unpacks_to_too_much():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("run.jsonld", "{}")
        archive.getinfo("run.jsonld").file_size = 257 * MiB
    Path("run.zip").write_bytes(packed.getvalue())
    refused("verify run.zip", "1000 times its size")


def test_look_alikes_that_cannot_be_hashed():
    twin = {"name": "a", "about": [{"name": "b"}] * 9}
    card = ct.Card.from_dict({"@type": "Task", "about": [twin, twin]})
    write(Path("c.jsonld"), json.dumps(card.to_dict()))
    refused("show c.jsonld", "look alike")


@in_ci
def test_aliases_that_stand_for_too_many_values():
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(7)]
    write(Path("r.yaml"), "\n".join(["a0: &a0 x", *levels]))
    refused("import r.yaml --from lm-eval-task --out out", "2,000,000")


@in_ci
def test_code_of_too_many_files():
    for n in range(50_000):
        Path(f"code/{n}").touch()
    refused("freeze claim.jsonld", "50,000 files")


@in_ci
def test_an_archive_of_too_many_files():
    with zipfile.ZipFile("run.zip", "w") as archive:
        for n in range(100_001):
            archive.writestr(str(n), "")
    refused("verify run.zip", "100,000 files")


@in_ci
def test_an_answer_that_is_too_large():
    write(Path("q.rq"), f'SELECT ?x {{ ?a ?b ?c . ?d ?e ?f BIND("{"x" * 100_000}" AS ?x) }}')
    refused("catalog query q.rq", "256 MiB")


@in_ci
def test_a_query_that_needs_too_much_memory():
    doubling = "".join(f"BIND(CONCAT(?x{n}, ?x{n}) AS ?x{n + 1})" for n in range(34))
    write(Path("q.rq"), f'ASK {{ BIND("x" AS ?x0) {doubling} FILTER(STRLEN(?x34) > 0) }}')
    refused("catalog query q.rq --timeout 300", "4 GiB")


def test_a_model_of_too_many_files(project):
    Path("weights").mkdir()
    for n in range(2_001):
        Path(f"weights/{n}").touch()
    project.contract(models={"name": "m", "source": "weights"})
    refused("freeze claim.jsonld", "1 to 2,000")


def test_too_many_repeats():
    refused("run claim.jsonld --out runs --repeat 1001", "1000")
    with pytest.raises(ct.CroissantTasksError, match="1 to 1,000 times"):
        ct.repeat("claim.jsonld", "runs", 1_001)


def test_a_long_log_is_cut_off_and_the_run_stands(project):
    project.run(PREDICT + "for _ in range(65): print('x' * 2**20)")
    (log,) = (project.out / "logs").iterdir()
    assert log.stat().st_size < 65 * MiB and log.read_bytes().endswith(b"cut off here.]\n")
    assert project.verdict().verdict == "reproduced"


def test_an_evaluator_that_never_answers(project, monkeypatch):
    monkeypatch.setattr("croissant_tasks.scoring.external.MAX_SECONDS", 0.2)
    project.program("import time; time.sleep(600)")
    project.card("e", "Evaluator", metric="slow", truthField="t", implementation=code())
    write(Path("p.csv"), "t,prediction\n1,1\n")
    refused("score e.jsonld --predictions p.csv", "no score within 0.2 s")


def test_an_agent_that_delivers_too_much():
    ct.implement("claim.jsonld", "tries")
    os.truncate(write(Path("tries/attempt-1/workspace/method/model.bin"), ""), 200 * MiB + 1)
    refused("implement claim.jsonld --out tries --collect me", "200 MiB")


def test_a_large_file_stays_behind_and_is_named(project, caplog):
    os.truncate(write(Path("code/model.bin"), ""), 100 * MiB + 1)
    ct.Catalog("results").add(project.path)
    assert caplog.text.count("model.bin is too large") == 1
    assert [path.name for path in Path("results").rglob("code/*")] == ["predict.py"]
