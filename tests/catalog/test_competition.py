"""An owner and two entrants, each in a folder of their own. Nothing public may tell a label."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from competitions import CONTEST, TEST, VAULT, Entrant, Owner, contents
from outside import in_ci, needs
from projects import cli, edit, forge, write
from servers import free_port, listening, served

import croissant_tasks as ct
from croissant_tasks.base.digests import tree_hash
from croissant_tasks.formats import registry


@pytest.fixture(scope="module")
def played(tmp_path_factory, own_cache):
    """Ada gets every label right, so her predictions are the truth. Bo gets 25 of 40."""
    top = tmp_path_factory.mktemp("competition")
    owner = Owner(top / "owner")
    done = cli("freeze", owner.contract, "--hide-truth", "--catalog", owner.catalog.folder)
    assert done.exit_code == 0, done.output
    ada, bo = (Entrant(top / name, owner) for name in ("Ada", "Bo"))
    said = [done.output]
    for entrant, right, system in ((ada, 40, "oracle"), (bo, 25, "hunch")):
        options = ["--key", entrant.key, "--name", entrant.name, "--system", system]
        sent = cli("submit", entrant.predicts(right), "--contract", entrant.public, *options)
        added = owner.adds(entrant.folder / f"{system}.zip")
        assert (sent.exit_code, added.exit_code) == (0, 0), sent.output + added.output
        said += [sent.output, added.output]
    baseline = shutil.copy(bo.predicts(10), owner.folder / "baseline.csv")
    own = {"outputs": baseline, "system": "baseline", "catalog": owner.catalog}
    assert ct.reproduce(owner.contract, owner.folder / "run", **own).verdict == "replayed"
    return SimpleNamespace(top=top, owner=owner, ada=ada, bo=bo, said=said, secrets=secrets(owner))


def secrets(owner):
    """The labels, the dataset's name and address, the salt, and the start of each telling hash."""
    contract = json.loads(owner.contract.read_text())
    scope, private = contract["dataScope"], owner.folder
    files = [owner.dataset, owner.dataset.with_suffix(".csv")]
    for name in ("truth.jsonl", "scores.jsonl", "outputs/*"):
        files += private.glob(f"results/private/*/{name}")
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    hashes += [tree_hash({"predictions.csv": digest}) for digest in hashes]
    hashes += [scope["truthHash"], scope["recordsHash"], contract["truthSalt"]]
    # A board's setting has this digest for any other contract.
    both = json.dumps([scope["recordsHash"], scope["truthHash"]])
    hashes.append(hashlib.sha256(both.encode()).hexdigest())
    return {*TEST.values(), VAULT, "vaulted", *(digest[:10] for digest in hashes)}


def leaks(played, texts, *, has_inputs=False):
    """Each secret that occurs, with the place. Beside a score, a record's id tells its answer."""
    wanted = played.secrets | (set() if has_inputs else set(TEST))
    assert texts
    found = re.compile("|".join(map(re.escape, wanted)).encode())
    encoded = {place: t.encode() if isinstance(t, str) else t for place, t in texts.items()}
    return {(place, hit) for place, text in encoded.items() for hit in found.findall(text)}


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_the_search_finds_the_secrets_where_they_are(played):
    found = leaks(played, files(played.owner.catalog.folder / "private"), has_inputs=True)
    hits = {hit.decode() for _, hit in found}
    assert hits > {*TEST.values(), VAULT, "vaulted"}


def test_boards_and_queries_show_the_scores_and_who_sent_them(played):
    catalog, entries = played.owner.catalog, played.owner.entries()
    rows = [("oracle", 1.0, "Ada"), ("hunch", 25 / 40, "Bo"), ("baseline", 10 / 40, None)]
    assert [(e.system, e.value, e.sender) for e in entries] == rows
    assert {e.status for e in entries} == {"replayed"}
    assert entries[1].subtasks == {"a": 13 / 20, "b": 12 / 20}
    assert entries[1].behind_best
    assert entries[0].sender_key[:12] in played.said[1]

    command = ["catalog", "leaderboard", "riddles", "--catalog", catalog.folder]
    assert re.search(r"sent by\n +1 +oracle .* Ada\n +2 +hunch .* Bo\n", cli(*command).stdout)
    (board,) = json.loads(cli(*command, "--format", "json").stdout)["boards"]
    assert [e["sender"] for e in board["entries"]] == ["Ada", "Bo", None]
    query = "SELECT ?name ?key { ?s ix:sender ?name ; ix:senderKey ?key } ORDER BY ?name"
    answer = catalog.query(query)
    assert [list(row.values()) for row in answer.rows] == [
        [e.sender, e.sender_key] for e in entries[:2]
    ]
    assert not answer.notes


def test_the_published_folder_has_the_inputs_and_no_secret(played):
    public = files(played.owner.public)
    names = ["contract.jsonld", "dataset.json", "inputs/test.jsonl", "inputs/train.jsonl"]
    assert sorted(public) == [*names, "task.jsonld"]
    assert leaks(played, public, has_inputs=True) == set()
    assert ct.check_cards(played.ada.public).conforms
    first = json.loads(public["inputs/test.jsonl"].splitlines()[0])
    assert first == {"id": next(iter(TEST)), "x": 0, "part": "a", "split": "test"}
    assert b"shown3" in public["inputs/train.jsonl"]


def test_an_entrant_holds_and_is_told_nothing_but_their_own_answers(played):
    own = {*list(TEST.values())[:25]}
    found = leaks(played, contents(played.bo.folder / "hunch.zip"), has_inputs=True)
    assert {hit.decode() for _, hit in found} == own
    assert leaks(played, dict(enumerate(played.said))) == set()


@in_ci
def test_no_file_of_the_site_and_no_served_page_has_a_secret(played, tmp_path):
    catalog = played.owner.catalog.folder
    ct.write_site(tmp_path, catalog=catalog, bundled=False)
    site = files(tmp_path)
    assert leaks(played, site) == set()
    assert [name for name in site if name.startswith("runs/") and b"hunch" in site[name]]
    (task,) = (text for name, text in site.items() if name.startswith("tasks/"))
    assert re.findall(rb">sent by (\w+)<", task) == [b"Ada", b"Bo"]
    assert b"<h2>Enter it</h2>" in task and b"a row for each &#34;id&#34;" in task
    assert 'Their predictions name each record by its "id".' in played.said[0]

    hidden = [f"private/{name}" for name in files(catalog / "private")]
    shas = (hashlib.sha256(text).hexdigest() for text in files(catalog / "private").values())
    guesses = [*hidden, *(f"cards/{sha}.jsonld" for sha in shas)]
    for name in (name.removesuffix(".html") for name in site if name.startswith("runs/")):
        guesses += (f"{name}/{file}" for file in ("truth.jsonl", "outputs/predictions.csv"))
    with served(catalog, "--no-bundled") as url, requests.Session() as web:
        pages = {name: web.get(f"{url}/{name}") for name in (*site, *guesses)}
        everything = {"query": "SELECT * { GRAPH ?g { ?s ?p ?o } }"}
        pages["sparql"] = web.get(f"{url}/sparql", params=everything)
    assert all(pages[name].ok for name in ("index.html", "sparql"))
    assert b"Ada" in pages["sparql"].content
    # A page that is not found may repeat the hash that it was asked for.
    assert leaks(played, {name: page.content for name, page in pages.items() if page.ok}) == set()


def test_the_contract_that_the_site_offers_is_the_entrants(played, tmp_path):
    ct.write_site(tmp_path, catalog=played.owner.catalog.folder, bundled=False)
    cards = [ct.load_card(path) for path in (tmp_path / "cards").iterdir()]
    (offered,) = (card for card in cards if card.kind == "contract")
    assert offered.hash == ct.load_card(played.ada.public / "contract.jsonld").hash


def test_the_store_the_index_and_a_release_have_no_secret(played, tmp_path):
    catalog = played.owner.catalog
    store = catalog.query("SELECT * { GRAPH ?g { ?s ?p ?o } }").to_dict()
    catalog.export(tmp_path)
    release = files(tmp_path)
    assert b'"Ada"' in release["catalog.nq"]
    texts = {"store": json.dumps(store), **release, **files(catalog.folder / ".index")}
    assert leaks(played, texts) == set()


@in_ci
def test_a_server_that_the_catalog_is_published_to_has_no_secret(played, tmp_path):
    program, port = Path(sys.executable).with_name("oxigraph"), free_port()
    needs(program.exists(), "oxigraph")
    command = [program, "serve", "--location", tmp_path, "--bind", f"127.0.0.1:{port}"]
    with listening(command, port) as url:
        ct.Catalog(played.owner.catalog.folder, endpoint=f"{url}/query").publish()
        (board,) = ct.Catalog(endpoint=f"{url}/query").leaderboard("riddles")
        dump = requests.get(f"{url}/store", headers={"Accept": "application/n-quads"}).content
    assert board.entries == played.owner.entries()
    assert b"pairedTest" in dump
    assert leaks(played, {"store": dump}) == set()


def test_no_report_and_no_export_has_a_secret(played, tmp_path):
    catalog = played.owner.catalog.folder
    run = played.owner.entries()[0].runs[0]
    folder = catalog / "private" / run.rpartition(":")[2]
    reports = ["leaderboard --reported", "list --kind run", "list --kind contract", "conflicts"]
    reports += ["list --kind dataset", "system oracle", "system oracle hunch", "verify"]
    reports += [f"lineage {run}", "lineage contest", "standing contest"]
    calls = [["catalog", *report.split(), "--format", "json"] for report in reports]
    calls.append(["export", folder, "--to", "csv"])
    calls += (["export", "riddles", "--system", "oracle", "--to", to, "--out", tmp_path / to]
              for to in registry.WRITTEN)  # fmt: skip
    for name in ("README.md", "page.html"):
        page = write(tmp_path / name, "<html><head></head></html>" * name.endswith("html"))
        calls += (["embed", card, "--into", page] for card in ("contest", played.owner.contract))
    results = {str(call): cli(*call, "--catalog", catalog) for call in calls}
    assert [call for call, done in results.items() if done.exit_code and "export" not in call] == []
    assert b"oracle" in (tmp_path / "csv").read_bytes()
    texts = {call: done.output for call, done in results.items()}
    assert leaks(played, texts | files(tmp_path)) == set()


@pytest.mark.parametrize("command", ["export --to zip", "export --to ro-crate", "submit"])
def test_a_run_with_the_truth_is_never_packed(played, tmp_path, command):
    done = cli(*command.split(), played.owner.folder / "run", "--out", tmp_path / "run.zip")
    assert "holds the secret truth" in done.stderr
    assert not list(tmp_path.iterdir())


def test_git_commits_no_secret_and_a_clone_opens(played, tmp_path):
    folder = shutil.copytree(played.owner.catalog.folder, tmp_path / "repository")
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    subprocess.run(["git", "add", "--all"], cwd=folder, check=True)
    objects = files(folder / ".git/objects")
    assert leaks(played, {name: zlib.decompress(blob) for name, blob in objects.items()}) == set()
    shutil.rmtree(folder / "private")
    assert ct.Catalog(folder).verify().passed


def test_no_refusal_quotes_a_secret(played, tmp_path):
    owner = played.owner
    catalog = shutil.copytree(owner.catalog.folder, tmp_path / "results")
    # An entrant's own run under the competition's id, on labels that they made up.
    rival = Owner(tmp_path / "rival", label=lambda number: "guess")
    edit(rival.contract, lambda data: data.update(accepts="outputs"))
    ct.freeze(rival.contract)
    ct.adopt(rival.contract, played.bo.predicts(), tmp_path / "made-up", system="x")
    boasting = shutil.copytree(owner.folder / "run", tmp_path / "boasting")
    forge(boasting, lambda record: record["evaluationResults"].update(value=1))
    given = [tmp_path / "made-up", boasting, rival.contract, played.bo.public / "contract.jsonld"]
    results = [cli("catalog", "add", each, "--catalog", catalog) for each in given]
    assert [done.exit_code for done in results] == [1] * len(given)

    damaged = next(catalog.glob("private/*/outputs/predictions.csv"))
    damaged.write_text("id,prediction\n")
    results += [cli("catalog", word, "--catalog", catalog) for word in ("verify", "leaderboard")]
    assert results[-2].exit_code == 1
    assert leaks(played, {n: done.output for n, done in enumerate(results)}) == set()


def test_a_scoring_error_that_would_quote_the_truth_is_withheld(tmp_path):
    """The owner's labels are no numbers, and the scorer's message quotes the first."""
    owner = Owner(tmp_path / "owner", metric="mae").opens()
    entrant = Entrant(tmp_path / "Ada", owner)
    file = write(tmp_path / "p.csv", "id,prediction\n" + "".join(f"{key},0.5\n" for key in TEST))
    private = cli("score", owner.contract, "--predictions", file)
    assert any(label in private.stderr for label in TEST.values())
    refusal = owner.adds(entrant.sends(file=file))
    assert (refusal.exit_code, "may quote the truth" in refusal.stderr) == (1, True)
    assert "label" not in refusal.output


@pytest.mark.parametrize(
    "changes",
    [
        {"part": lambda number: "ab"[number < 3]},
        {"label": lambda number: "yn"[number % 3 == 0], "groupField": "answer"},
    ],
    ids=["a tiny subtask", "the classes"],
)
def test_subtasks_that_would_tell_labels_have_no_scores(tmp_path, changes):
    owner = Owner(tmp_path / "owner", **changes).opens()
    owner.catalog.add(Entrant(tmp_path / "Ada", owner).sends())
    assert owner.entries()[0].subtasks == {}
    everything = json.dumps(owner.catalog.query("SELECT * { ?s ?p ?o }").to_dict())
    assert CONTEST in everything
    assert "groupScores" not in everything
