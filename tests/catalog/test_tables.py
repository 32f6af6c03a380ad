"""Score tables: a bulk import says what its cards would, and is as safe to keep."""

import hashlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from outside import in_ci
from projects import cli, write

import croissant_tasks as ct
from croissant_tasks.catalog.catalog import reading
from croissant_tasks.formats import registry
from croissant_tasks.formats.imports import scratch
from croissant_tasks.formats.model import LeftOut
from croissant_tasks.results import table
from croissant_tasks.results.model import ReportedScore, Setting, System, Task

TASK = "https://lab.example/t"
AT = Setting(Task(TASK, "t"))
ODD = '"}} \\u0022 _:b .\n\u2028é<x>'
VALUES = "0.5 0.50 1 1.0 -0 1e-07 1E3 87.3 0.93 45% 2.5±0.4 high 9007199254740993 1" + "0" * 23


@pytest.fixture(autouse=True)
def _small_tables(monkeypatch):
    monkeypatch.setattr(scratch, "MAX_IN_CARDS", 2)
    monkeypatch.setattr(table, "_MAX_SCORES", 40)


@pytest.fixture
def imports(tmp_path, monkeypatch):
    """Imports files in which a reader finds the given scores."""

    def run(folder, **files):
        reader = SimpleNamespace(PATTERNS=("*",), read=lambda path, given: files[path.name])
        monkeypatch.setattr(registry, "module", lambda format: reader)
        return ct.import_files([write(tmp_path / n, n) for n in files], "csv", catalog=folder)

    return run


def scores(system, *metrics, unit=None):
    return [ReportedScore(System(system), AT, metric, "0.5", unit) for metric in metrics]


def held(folder):
    """Checks on the way that the list and SPARQL count the same."""
    catalog = ct.Catalog(folder)
    found = sorted(f"{s.system} {s.metric} {s.unit or ''}".strip() for s in catalog.scores(TASK))
    assert sum(task.scores for task in catalog.list() if task.id == TASK) == len(found)
    assert len(catalog.query(f"SELECT ?s {{ ?s ix:task <{TASK}> }}").rows) == len(found)
    return found


def tables(folder):
    return sorted(folder.glob("cards/*.scores"))


def random_files(seed):
    pick = random.Random(seed).choice
    systems = [System("a"), System("a", "v2"), System(ODD, ODD), System(), System(paper="A paper")]
    protocols = ['{"shots": 5}', '{"z": 1.50, "a": {"é": 5.0, "b": [1e30]}, "split": "x"}', "{}"]
    options = [[TASK + "/data"], ["s", ODD], ["v1"], ["test", ""], protocols, ["h"], [ODD]]
    options += [["2024-01-02"], ["Scored with mteb 1.2.", ODD], [0, 7], ["0.4"]]
    settings = [
        Setting(Task(TASK + pick(["", "2"])), *(pick([None, *some]) for some in options))
        for _ in range(3)
    ]
    settings += [settings[0]._replace(subset=subset) for subset in ("x", "y", None)]
    own = [
        ["accuracy", "F1", "wer", ODD, None],
        [*VALUES.split(), ODD],
        [None, None, "percent", "ms"],
    ]
    own += [
        [None, True, False],
        [None, 0, 1.0, 0.25, -1, 1e22],
        [None, None, "g"],
        [None, "n", ODD],
    ]
    files = {
        name: [ReportedScore(pick(systems), pick(settings), *map(pick, own)) for _ in range(50)]
        for name in "abc"
    }
    return files | {"d": files["a"][:9] + files["b"][:9] * 2}


def statements(folder):
    """With each node that has no lasting id named by what is said of it."""
    with reading(folder) as index:
        parts = [part for _, part in index.database.triples(index.database.graphs())]
    nameless = re.compile(r"_:b\w+|<urn:sha256:\w+#\d+>|<[^>]*/imported/system/[^>]*#\d+>")
    lines, about = b"".join(parts).decode().split("\n"), {}
    for subject, _, rest in (line.partition(" ") for line in lines):
        about.setdefault(subject, []).append(nameless.sub("[]", rest))
    names = {
        s: hashlib.sha256(ascii(sorted(said)).encode()).hexdigest() for s, said in about.items()
    }
    return Counter(nameless.sub(lambda found: names.get(found[0], ""), line) for line in lines)


@pytest.mark.parametrize("seed", range(3))
def test_tables_give_the_same_answers_and_statements_as_cards(tmp_path, imports, monkeypatch, seed):
    as_tables, as_cards = ct.Catalog(tmp_path / "tables"), ct.Catalog(tmp_path / "cards")
    first = imports(as_tables.folder, **random_files(seed))
    monkeypatch.setattr(scratch, "MAX_IN_CARDS", 10**6)
    second = imports(as_cards.folder, **random_files(seed))
    assert (len(tables(as_tables.folder)) > 2, tables(as_cards.folder)) == (True, [])
    assert (first.scores, first.known, first.notes) == (second.scores, second.known, second.notes)
    for ask in (
        lambda catalog: catalog.scores(),
        lambda catalog: (catalog.list(), catalog.list("solution"), catalog.conflicts()),
        lambda catalog: catalog.leaderboard(TASK, reported=True),
        lambda catalog: catalog.lineage(TASK).to_dict(),
        lambda catalog: statements(catalog.folder),
    ):
        assert ask(as_tables) == ask(as_cards)
    for catalog in (as_tables, as_cards):
        again = imports(catalog.folder, **random_files(seed))
        assert (again.scores, again.cards) == (0, ())


def test_a_systems_task_is_folded_by_its_subsets_in_a_table_too(tmp_path, imports):
    (score,) = scores("m", "a")
    many = [score._replace(setting=score.setting._replace(subset=str(n))) for n in range(13)]
    imports(tmp_path / "home", many=many)
    found = ct.Catalog(tmp_path / "home").system("m", fold=True)
    assert tables(tmp_path / "home") and found.scores == () and "folded" in found.notes[0]


def test_only_new_scores_are_added_whether_cards_or_tables_hold_the_old(tmp_path, imports):
    home = tmp_path / "home"
    imports(home, small=scores("m", "a"))
    assert (tables(home), json.loads((home / "ct-catalog.json").read_text())["formatVersion"]) == (
        [],
        1,
    )
    done = imports(home, large=scores("m", *"abcd"), repeat=scores("m", "d"))
    assert (done.scores, done.known, len(tables(home))) == (3, 2, 1)
    assert json.loads((home / "ct-catalog.json").read_text())["formatVersion"] == 2
    done = imports(home, late=scores("m", *"ade"))
    assert (done.scores, done.known, held(home)) == (1, 2, [f"m {metric}" for metric in "abcde"])


@pytest.mark.parametrize("before", [2, 10**6])
def test_a_corrected_reading_replaces_the_old_one(tmp_path, imports, monkeypatch, before):
    home, other = tmp_path / "home", scores("other", "a")
    monkeypatch.setattr(scratch, "MAX_IN_CARDS", before)
    imports(home, file=scores("m", *"abcdx"), other=other)
    monkeypatch.setattr(scratch, "MAX_IN_CARDS", 2)
    now = [*scores("m", "a"), *scores("m", *"bcd", unit="ms"), LeftOut("no score", None, "x")]
    done = imports(home, file=now)
    assert (done.scores, done.known) == (0, 4)
    assert held(home) == ["m a", "m b ms", "m c ms", "m d ms", "other a"]
    assert imports(home, file=now, other=other).cards == ()


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda text: text.replace(b'"y"', b'"z"'), "line 2 of scores.jsonl has been edited"),
        (lambda text: text[:-9], "line 2 of scores.jsonl has been cut off"),
        (lambda text: text.splitlines(True)[0], "ends at line 1"),
        (
            lambda text: text.replace(b"\n", b"\r\n"),
            "line 1 of scores.jsonl has been given a Windows",
        ),
        (lambda text: text * 2, "lines were added or moved"),
    ],
)
def test_a_damaged_table_is_left_out_until_it_is_imported_again(
    tmp_path, imports, caplog, harm, cause
):
    home, file = tmp_path / "home", scores("m", "a", "b") + scores("n", "y")
    imports(home, file=file)
    lines = tables(home)[0] / "scores.jsonl"
    lines.write_bytes(harm(lines.read_bytes()))
    assert (ct.Catalog(home).scores(TASK), cause in caplog.text) == ((), True)
    with pytest.raises(ct.InputError, match=cause):
        ct.Catalog(tmp_path / "other").add(home)
    assert imports(home, file=file).scores == len(ct.Catalog(home).scores(TASK)) == 3


def test_a_table_that_is_too_large_is_refused_unread(tmp_path, imports):
    imports(tmp_path / "home", file=scores("m", *"abc"))
    os.truncate(tables(tmp_path / "home")[0] / "scores.jsonl", 512 * 2**20 + 1)
    with pytest.raises(ct.InputError, match="larger than 512 MiB"):
        ct.Catalog(tmp_path / "other").add(tmp_path / "home")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"task": "urn:a> <urn:b> <urn:c"}, "must be URIs"),
        ({"solution": "a> <b"}, "must be a new id"),
        ({"metrics": ["a"]}, '"metrics" must list'),
        ({"values": [0.5] * 3}, '"values" must list a Text'),
        ({"status": "reproduced"}, 'no column "status"'),
        ({"protocol": "[]"}, "a JSON object"),
    ],
)
def test_a_pinned_table_with_a_bad_line_is_refused(tmp_path, imports, change, cause):
    imports(tmp_path / "home", file=scores("m", *"abc"))
    lines, card = sorted(tables(tmp_path / "home")[0].iterdir())
    old = lines.read_bytes()
    lines.write_text(json.dumps(json.loads(old) | change))
    hashes = (hashlib.sha256(text).hexdigest() for text in (old, lines.read_bytes()))
    card.write_text(card.read_text().replace(*hashes))
    with pytest.raises(ct.InputError, match=f"line 1 of scores.jsonl: .*{cause}"):
        ct.Catalog(tmp_path / "other").add(card)


def test_a_solution_or_a_whole_table_can_be_removed(tmp_path, imports):
    catalog = ct.Catalog(tmp_path / "home")
    imports(catalog.folder, file=scores("m", "a", "b") + scores("n", "a"))
    assert len(held(catalog.folder)) == 3
    assert "/system/m-" in catalog.remove("m")[0]
    assert held(catalog.folder) == ["n a"]
    catalog.remove(map(str, tables(catalog.folder)))
    assert (held(catalog.folder), tables(catalog.folder)) == ([], [])


def test_a_solution_that_a_merge_brings_twice_counts_once(tmp_path, imports):
    ours, theirs, shared = tmp_path / "ours", tmp_path / "theirs", scores("m", *"abc")
    imports(ours, shared=shared, one=scores("n", "a"))
    imports(theirs, shared=shared, two=scores("o", "a"))
    (own,), everything = tables(ours), ["m a", "m b", "m c", "n a", "o a"]
    assert len(held(ours)) == 4
    assert [len(ct.Catalog(ours).add(theirs).added) for _ in range(2)] == [1, 0]
    assert held(ours) == everything
    shutil.rmtree(own)
    assert held(ours) == ["m a", "m b", "m c", "o a"]


def test_a_table_is_a_croissant_dataset_and_its_scores_can_be_exported(tmp_path, imports):
    import mlcroissant

    catalog = ct.Catalog(tmp_path / "home")
    imports(catalog.folder, file=scores("m", "a", "b", unit="ms") + scores("n", "a"))
    records = mlcroissant.Dataset(tables(catalog.folder)[0] / "table.jsonld").records("evaluations")
    found = [(r["evaluations/system"], r["evaluations/values"]) for r in records]
    assert found == [(b"m", [b"0.5", b"0.5"]), (b"n", [b"0.5"])]
    assert ct.check_cards(catalog.folder).conforms
    counts = catalog.export(tmp_path / "release", to="nquads").counts
    assert catalog.verify().counts == counts == ct.Catalog(tmp_path / "release").verify().counts
    assert counts["reportedScores"] == ct.Catalog().verify().counts["reportedScores"] + 3


def test_a_folder_of_tables_is_exported_and_a_solution_in_one_is_embedded(tmp_path):
    file = write(tmp_path / "a.csv", "model,task,metric,value\nm,t,a,1\nm,t,b,2\nn,t,a,3\n")
    ct.import_files(file, "csv", catalog=tmp_path / "home")
    ct.export_scores(tmp_path / "home", tmp_path / "out.csv", to="csv")
    assert (len(tables(tmp_path / "home")), (tmp_path / "out.csv").read_text().count("\n")) == (
        1,
        4,
    )
    (solution,) = ct.Catalog(tmp_path / "home").list("solution", search="system/n-")
    ct.embed(solution.id, tmp_path / "README.md", catalog=tmp_path / "home")
    assert re.findall(r"value: (\d)", (tmp_path / "README.md").read_text()) == ["3"]


def test_an_import_names_the_same_cards_with_or_without_tables(tmp_path):
    rows = "m,t,a,1.50,x\nm,t,b,45%,y\nn,t,a,3,x\n"
    file = write(tmp_path / "a.csv", "model,task,metric,value,split\n" + rows)
    home, out = tmp_path / "home", tmp_path / "out"
    ids = ct.import_files(file, "csv", catalog=home).cards
    assert tables(home)
    assert sorted(ids) == sorted(ct.import_files(file, "csv", out=out).cards)
    for name in (*ids, ids[0].rpartition("/")[2]):
        assert ct.summarise(name, catalog=home) == ct.summarise(name, catalog=out)
        assert ct.diff(name, ct.load_card(name, catalog=out), catalog=home).same
        assert "1 file passed" in cli("check", name, "--catalog", home).stdout
    with pytest.raises(ct.CroissantTasksError, match="neither a file nor the name"):
        ct.load_card(ids[0] + "0", catalog=home)


IMPORTS = """
import os, sys, croissant_tasks as ct
from croissant_tasks.formats.imports import scratch
from croissant_tasks.results import table
scratch.MAX_IN_CARDS = table._MAX_SCORES = 2
left = int(sys.argv[1])
def watch(event, arguments):
    global left
    writes = event == "os.rename" or (event == "open" and "w" in str(arguments[1]))
    if writes and sys.argv[2] in str(arguments[0]) and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
ct.import_files(sys.argv[3:], "csv", catalog=sys.argv[2])
"""


def csv_of(folder, system):
    rows = "".join(f"{system},{TASK},{metric},1\n" for metric in "abc")
    return write(folder / f"{system}.csv", "model,task,metric,value\n" + rows)


@in_ci
def test_an_import_killed_at_any_step_leaves_all_of_its_tables_or_none(tmp_path):
    files, counts = [csv_of(tmp_path, system) for system in "mn"], []
    for step in range(0, 100, 2):
        home = tmp_path / f"home-{step}"
        done = subprocess.run([sys.executable, "-c", IMPORTS, str(step), home, *files])
        counts.append(len(ct.Catalog(home).scores(TASK)))
        if done.returncode != -signal.SIGKILL:
            break
    assert (done.returncode, set(counts), counts.count(6) > 1) == (0, {0, 6}, True)
    assert len(tables(home)) == 2


def test_imports_at_once_that_overlap_store_each_score_once(tmp_path):
    home, shared = tmp_path / "home", csv_of(tmp_path, "shared")
    home.mkdir()
    commands = [
        [sys.executable, "-c", IMPORTS, "999", home, shared, csv_of(tmp_path, s)] for s in "mno"
    ]
    with ThreadPoolExecutor(3) as pool:
        assert [done.returncode for done in pool.map(subprocess.run, commands)] == [0] * 3
    assert len(held(home)) == 12
