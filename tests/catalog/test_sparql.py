import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import requests
from outside import in_ci, needs, needs_program
from projects import LAB, cli, evaluation, reported, write
from quizzes import ranked_catalog
from servers import free_port, listening, served
from SPARQLWrapper import CSV, JSON, POST, TURTLE, XML, SPARQLWrapper

import croissant_tasks as ct

CONTRACTS = "SELECT ?c { ?c a ct:Contract }"
RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"
VIRTUOSO = """
[Parameters]
ServerPort = 127.0.0.1:{sql}
DisableUnixSocket = 1
[HTTPServer]
ServerPort = 127.0.0.1:{http}
[SPARQL]
ResultSetMaxRows = 1000
"""


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with served(folder, "--timeout", 4) as url:
        yield url + "/sparql", folder


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=in_ci) for name in ("oxigraph", "virtuoso")]
)
def theirs(request, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp(request.param), free_port()
    if request.param == "oxigraph":
        program = Path(sys.executable).with_name("oxigraph")
        needs(program.exists(), "oxigraph")
        with listening(
            [program, "serve", "--location", folder, "--bind", f"127.0.0.1:{port}"], port
        ) as url:
            yield {"endpoint": url + "/query"}
        return
    needs_program("virtuoso-t")
    write(folder / "virtuoso.ini", VIRTUOSO.format(sql=free_port(), http=port))
    with listening(["virtuoso-t", "+foreground"], port, cwd=folder) as url:
        # A new database has this one account.
        yield {
            "endpoint": url + "/sparql",
            "update_endpoint": url.replace("//", "//dba:dba@") + "/sparql-auth",
        }


@pytest.mark.parametrize("method", ["GET", POST])
def test_sparqlwrapper_gets_each_format(ours, method):
    def ask(query, form):
        client = SPARQLWrapper(ours[0], returnFormat=form)
        client.setMethod(method)
        client.setQuery(query)
        return client.queryAndConvert()

    count = len(ct.Catalog().list("contract"))
    assert len(ask(CONTRACTS, JSON)["results"]["bindings"]) == count
    assert len(ask(CONTRACTS, XML).getElementsByTagName("result")) == count
    assert len(ask(CONTRACTS, CSV).splitlines()) == count + 1
    assert ask("CONSTRUCT WHERE { ?c a ct:Contract }", TURTLE).count(b"a ct:Contract") == count


def test_curl_can_post_a_query_and_sees_new_cards(ours):
    needs_program("curl")
    ct.Catalog(ours[1]).add(reported("fresh", 0.5))
    query = ["-H", "Content-Type: application/sparql-query", "-d", 'ASK { ?s ix:system "fresh" }']
    assert json.loads(subprocess.check_output(["curl", "-sf", *query, ours[0]]))["boolean"] is True


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"data": {"update": "DROP ALL"}}, 403),
        ({"data": {"query": "DROP ALL"}}, 400),
        ({"data": {"query": "ASK { SERVICE <http://127.0.0.1:1/> {} }"}}, 400),
        ({"data": {"query": "ASK {}", "default-graph-uri": "no address"}}, 400),
        ({"data": {"query": "ASK {}"}, "headers": {"Accept": "image/png"}}, 406),
        ({"data": {"query": "ASK {}"}, "headers": {"Host": "rebound.example"}}, 400),
        ({"json": {}}, 415),
    ],
)
def test_the_endpoint_refuses_what_it_should(ours, options, status):
    assert requests.post(ours[0], **options).status_code == status


@in_ci
def test_it_stays_up_under_fifty_clients_and_a_runaway_query(ours):
    with ThreadPoolExecutor(51) as pool:
        runaway, *replies = pool.map(
            lambda query: requests.get(ours[0], {"query": query}), [RUNAWAY] + [CONTRACTS] * 50
        )
    assert runaway.status_code == 503
    count = len(ct.Catalog().list("contract"))
    assert [len(reply.json()["results"]["bindings"]) for reply in replies] == [count] * 50


def test_a_server_gives_the_same_answers_as_the_embedded_index(
    theirs, catalog, tmp_path, monkeypatch
):
    monkeypatch.setattr("croissant_tasks.catalog.reports.folding._MANY_SCORES", 1)
    ct.reproduce("wine-1nn", tmp_path / "run", catalog=catalog.folder)
    odd = reported("odd", "14.0", description='"}} \\u0022 _:b .\n\u2028é')
    catalog.add([ct.Card.from_dict(evaluation()), odd, reported("odd", 15.5)])
    pair = {"@id": LAB + "pair", "@type": "TaskSuite", "averages": [LAB + "spam", LAB + "ham"]}
    dated = {
        "task": "ham",
        "dateCreated": "2024-05-01",
        "protocol": {"shots": 5},
        "recordSet": "en",
    }
    catalog.add([ct.Card.from_dict(pair), reported("Bayes", 0.5, **dated)])
    monkeypatch.setattr("croissant_tasks.formats.imports.scratch.MAX_IN_CARDS", 0)
    (table := tmp_path / "t.csv").write_text(
        "model,task,metric,value\ntabled,t,f1,0.50\ngone,t,f1,7\n"
    )
    ct.import_files(table, "csv", catalog=catalog.folder)
    assert list(catalog.folder.glob("cards/*.scores"))
    publisher, remote = ct.Catalog(catalog.folder, **theirs), ct.Catalog(**theirs)
    with pytest.raises(ct.CroissantTasksError, match="holds no catalog"):
        remote.list()
    assert publisher.publish() > 30
    assert publisher.publish() == 0
    values = {
        "task": "MMLU",
        "system": "Bayes",
        "least": 0.8,
        "contract": "wine-1nn",
        "dataset": "wine",
    }
    values |= {"first": "Llama 3 8B", "second": "Llama 2 7B", "alias": "llama-3-8b"}

    def answers(source):
        saved = {
            query.name: source.query(
                query.name, {p.name: values[p.name] for p in query.parameters if not p.default}
            ).rows
            for query in catalog.saved_queries()
        }
        own = [
            "ASK { ?c a ct:Contract }",
            "ASK { ?c a ct:Artifact }",
            "SELECT DISTINCT ?low { ?e cr:lowerIsBetter ?low } ORDER BY ?low",
        ]
        own += [
            "CONSTRUCT WHERE { ?c a ct:Contract }",
            "SELECT ?d { ?e a cr:EvaluationTask ; sc:description ?d }",
        ]
        saved |= {query: source.query(query).to_dict() for query in own}
        return saved | {
            "boards": source.leaderboard(reported=True),
            "folded": (folded := source.leaderboard(reported=True, fold=True)),
            "subset": source.leaderboard(reported=True, subset="en"),
            "fold note": folded.folded,
            "suite": source.leaderboard("pair", reported=True),
            "list": source.list(),
            "system": source.system("llama-3-70b"),
            "benchmark": source.scores("arc_challenge"),
            "conflicts": source.conflicts(),
            "standing": source.standing("wine-1nn"),
            "lineage": source.lineage("wine").to_dict(),
        }

    assert answers(remote) == answers(catalog)
    publisher.remove([odd.id, "gone"])
    publisher.add(reported("late", 0.1))
    assert answers(remote) == answers(catalog)
    with pytest.raises(ct.CroissantTasksError, match="another catalog"):
        ct.Catalog(tmp_path / "other", **theirs).add(reported("x", 1))
    if "update_endpoint" in theirs:
        with pytest.raises(ct.CroissantTasksError, match="cut off"):
            remote.query("SELECT * { ?s ?p ?o }")


def test_a_server_marks_the_same_entries_as_behind_the_best(theirs, tmp_path):
    catalog, server = ranked_catalog(tmp_path), theirs | {"endpoint_graph": "urn:test:ranked"}
    for _ in range(2):
        ct.Catalog(catalog.folder, **server).publish()
    boards = ct.Catalog(**server).leaderboard("quiz", reported=True)
    assert boards == catalog.leaderboard("quiz", reported=True)
    assert boards[0].entries[-1].behind_best


@pytest.mark.parametrize("missing", [0, 50])
def test_a_cut_off_reply_is_an_error(missing):
    class Cuts(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            body = b'{"head": {"vars": ["by"]}, "results": {"bindings": [{"by": '
            self.send_response(200)
            self.send_header("Content-Length", str(len(body) + missing))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Cuts) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(ct.CroissantTasksError, match="cut off"):
            ct.Catalog(endpoint=f"http://127.0.0.1:{server.server_port}/").query(CONTRACTS)


def test_a_release_that_is_also_published_says_how_much_was_sent(tmp_path, monkeypatch):
    monkeypatch.setattr(ct.Catalog, "publish", lambda self: 7)
    options = ["--out", tmp_path / "release", "--endpoint", "http://127.0.0.1/unused"]
    said = json.loads(cli("catalog", "export", *options, "--format", "json").stdout)
    assert (said["sent"], said["passed"]) == (7, True)
