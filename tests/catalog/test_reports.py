import json
import random
import re
import subprocess
from xml.etree import ElementTree

import pyoxigraph as ox
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st
from outside import in_ci
from projects import (
    LAB,
    OTHER_WAY,
    PREDICT,
    ROWS,
    cli,
    dataset,
    edit,
    evaluation,
    ranking,
    reported,
    write,
)

import croissant_tasks as ct
from croissant_tasks.catalog.index.binding import bind
from croissant_tasks.catalog.reports.leaderboard import boards
from croissant_tasks.results.record import ScoreRecord

PERCENT, FRACTION = {"unit": "percent"}, {"unit": "fraction"}


def spam(catalog, *cards, **options):
    catalog.add(cards)
    return catalog.leaderboard(LAB + "spam", reported=True, **options)


def test_the_leaderboard_ranks_verified_runs_and_shares_ties(catalog, project, tmp_path):
    path = project.frozen()
    for name, limit in (("same", 5), ("better", 6), ("worse", 0)):
        solution = project.solution(name, PREDICT.replace("> 5", f"> {limit}"))
        ct.reproduce(path, tmp_path / name, solution=solution, catalog=catalog.folder)
    catalog.add(reported("boast", 1.0, task="sizes"))
    (board,) = catalog.leaderboard()
    assert ranking(board) == [(1, "better", 1), (2, "same", 0.75), (3, "worse", 0.5)]
    assert board.entries[2].uncertainty == pytest.approx(0.25)
    ours, theirs = catalog.leaderboard(LAB + "sizes", reported=True)
    assert [(e.rank, e.status) for e in ours.entries][1:] == [
        (2, "verified"),
        (2, "reported"),
        (3, "verified"),
    ]
    assert "evaluator is not stated here" in theirs.apart
    assert catalog.standing("claim").status == "replayed"


def test_text_shortens_commits_as_far_as_they_stay_apart(catalog):
    one, twin, other = "0123456789" + "a" * 30, "0123456789" + "b" * 30, "f" * 40
    catalog.add([reported(f"m @ {c}", 0.5, datasetVersion="e" * 40) for c in (one, twin, other)])
    command = ["catalog", "leaderboard", "spam", "--reported", "--catalog", catalog.folder]
    (board,) = catalog.leaderboard("spam", reported=True)
    for text in (cli(*command).stdout, board._repr_html_()):
        found = re.findall(r"\b[0-9a-f]{7,}\b", text)
        assert found == ["eeeeeee", "0123456789a", "0123456789b", "fffffff"]
    assert all(commit in cli(*command, "--format", "json").stdout for commit in (one, twin, other))
    assert catalog.system("m @ 0123456789b").name == f"m @ {twin}"
    with pytest.raises(ct.CroissantTasksError, match="2 variants of m: 0123456789a, 0123456789b"):
        catalog.system("m @ 0123456")


def test_seeds_are_pooled_and_other_evaluators_stand_apart(catalog, project, tmp_path):
    project.program(PREDICT.replace("> 5", "> 5 + int(os.environ['CT_SEED'])"))
    for number, seed in enumerate((0, 1, 1)):
        ct.reproduce(project.frozen(), tmp_path / str(number), seed=seed, catalog=catalog.folder)
    lenient = project.frozen(name="lenient", evaluator=project.evaluator | {"onNull": "skip"})
    ct.reproduce(lenient, tmp_path / "lenient", catalog=catalog.folder)
    pooled, other = catalog.leaderboard()
    (entry,) = pooled.entries
    assert (entry.value, entry.uncertainty, len(entry.runs)) == (0.875, pytest.approx(0.125), 3)
    assert other.apart.startswith("evaluator is")
    assert str(catalog.standing("claim")) == "disputed by 2 of 3 runs"
    assert [c.kind for c in catalog.conflicts()] == ["claim", "claim"]


def test_only_distinct_implementations_count_as_independent(catalog, project, tmp_path):
    catalog.add(project.frozen())
    assert catalog.standing("claim").status == "reported"
    disguised = (
        "# Mine.\n" + PREDICT.replace("rows", "data").replace("out", "file") + "print('done')\n"
    )
    for name, program, expected in (
        ("first", PREDICT, "reproduced"),
        ("copy", disguised, "reproduced"),
        ("second", OTHER_WAY, "reproduced independently by 2 implementations"),
    ):
        solution = project.solution(name, program, reproduces=LAB + "claim")
        ct.reproduce("claim", tmp_path / name, solution=solution, catalog=catalog.folder)
        assert str(catalog.standing("claim")) == expected
    assert [found.id for found in catalog.list("contract", status="reproduced")] == [LAB + "claim"]


def test_percent_and_fractions_are_converted_only_when_known(catalog):
    known, unknown = spam(
        catalog,
        reported("a", 29.68, result=PERCENT),
        reported("b", 0.31, result=FRACTION),
        reported("c", "30.5%"),
        reported("d", 40),
        reported("e", 0.9),
    )
    assert ranking(known) == [(1, "d", 0.4), (2, "b", 0.31), (3, "c", 0.305), (4, "a", 0.2968)]
    assert (ranking(unknown), unknown.apart) == (
        [(1, "e", 0.9)],
        "the unit is not stated here and fraction there",
    )


def test_an_unknown_scale_never_shows_a_hundredfold_lead(catalog):
    found = spam(catalog, reported("a", 29.68, "main_score"), reported("b", 0.2968, "main_score"))
    assert [len(board.entries) for board in found] == [1, 1]
    assert "out of 100" in found[1].apart


def test_direction_applies_before_the_cut_and_is_never_assumed(catalog):
    cards = [
        reported(name, value, metric)
        for metric in ("WER", "zing")
        for name, value in (("a", 20.0), ("b", 5.0))
    ]
    wer, zing = spam(catalog, *cards, top=1)
    assert ranking(wer) == [(1, "b", 5)]
    assert [e.rank for e in zing.entries] == [None, None]
    assert "direction is unknown" in zing.notes[0]
    command = ["catalog", "leaderboard", "spam", "--reported", "--catalog", catalog.folder]
    assert cli(*command, "--all").stdout.count("Pass --lower-is-better") == 1
    assert ranking(spam(catalog, metric="zing", top=1, lower_is_better=False)[0]) == [(1, "a", 20)]


def test_of_many_differences_three_are_spelled_out_and_the_rest_named(catalog):
    one, other = ({"protocol": dict.fromkeys("abcde", value)} for value in ("x", "y"))
    first = [reported(name, 0.5, **one) for name in ("m", "n")]
    assert spam(catalog, *first, reported("o", 0.5, **other))[1].apart == (
        "a is y here and x there; b is y here and x there; c is y here and x there; "
        "they also differ in d and e"
    )


def test_settings_keep_scores_apart_and_say_why(catalog):
    five = {"split": "test", "protocol": {"shots": 5}}
    found = spam(
        catalog,
        reported("a", 0.5, **five),
        reported("b", "0.6 ± 0.02", "Acc", split="test", protocol={"num_fewshot": 5.0}),
        reported("c", "tbd.", **five),
        reported("d", 0.9, split="test", protocol={"shots": 0}),
        reported("e", 0.9, **five, datasetVersion="2"),
    )
    assert ranking(found[0]) == [(1, "b", 0.6), (2, "a", 0.5), (None, "c", None)]
    assert found[0].entries[0].uncertainty == 0.02
    assert [board.apart for board in found[1:]] == [
        "shots is 0 here and 5 there",
        "version is 2 here and not stated there",
    ]


@given(st.lists(st.tuples(st.integers(0, 20), st.booleans()), min_size=1), st.booleans())
def test_a_rank_is_one_more_than_the_number_of_better_scores(drawn, lower):
    scores = [
        ScoreRecord(
            "urn:t",
            f"s{at}",
            "m",
            str(n),
            "urn:o",
            value=n * 5 if percent else n / 20,
            unit="percent" if percent else "fraction",
        )
        for at, (n, percent) in enumerate(drawn)
    ]
    (board,) = boards(random.Random(0).sample(scores, len(scores)), {}, None, lower)
    expected = {
        f"s{at}": 1 + sum(m < n if lower else m > n for m, _ in drawn)
        for at, (n, _) in enumerate(drawn)
    }
    assert {entry.system: entry.rank for entry in board.entries} == expected


def test_conflicts_allow_for_rounding_units_and_settings(catalog):
    catalog.add(
        [
            reported("a", 85.3, result=PERCENT),
            reported("a", 0.8534, result=FRACTION),
            reported("a", 70, split="dev"),
        ]
    )
    assert catalog.conflicts() == ()
    catalog.add(reported("A", 86.1, result=PERCENT))
    (conflict,) = catalog.conflicts()
    assert all(text in conflict.message for text in ("85.3%", "86.1%"))
    # No number rounds to both of these. The last two differ only as floats do.
    catalog.add([reported("b", 70.1), reported("b", 70.2)])
    catalog.add(
        [reported("c", 0.3), reported("c", "0.30000000000000000"), reported("c", 0.1 + 0.2)]
    )
    assert [found.subject.lower() for found in catalog.conflicts()] == ["a", "b"]


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"paper": "cobbe"}, ["GSM8K"]),
        ({"domain": "Science"}, ["ARC-Challenge", "ARC-Easy"]),
        ({"metric": "R²"}, ["longley-employment"]),
        ({"dataset": "ai2_arc", "search": "easy"}, ["ARC-Easy"]),
        ({"scale": "paper", "metric": "acc", "dataset": "wine"}, ["wine-cultivar"]),
        ({"status": "disputed"}, []),
    ],
)
def test_tasks_can_be_filtered(filters, names):
    assert [found.id.rpartition("/")[2] for found in ct.Catalog().list(**filters)] == [
        n.lower() for n in names
    ]


def test_bundled_benchmarks_are_only_reported_and_name_their_sources():
    scores = [score for score in ct.Catalog().scores() if not score.contract]
    assert len({score.task for score in scores}) == 10
    assert all(score.source.startswith("https://") and not score.verified for score in scores)
    assert "--reported" in cli("catalog", "leaderboard", "mmlu").stdout


def test_a_drawing_of_a_lineage_says_how_many_nodes_it_leaves_out(catalog):
    catalog.add([reported(f"m{number}", 0.5) for number in range(25)])
    found = catalog.lineage(LAB + "spam")
    # The task, and each solution with its score.
    assert (len(found.graph), "and 11 more" in found.to_mermaid()) == (51, True)


def test_lineage_traces_a_run_and_finds_what_a_new_dataset_makes_stale(catalog, project):
    edit(project.dataset, lambda data: data.update({"@id": LAB + "data"}))
    catalog.add(
        [
            project.problem,
            project.frozen(),
            reported("quoted", 0.5, task="sizes"),
            reported("other", 0.5),
        ]
    )
    ct.reproduce("claim", project.out, catalog=catalog.folder)
    up = catalog.lineage(ct.load_run(project.out).id)
    assert {kind for _, kind in up.graph.nodes(data="kind")} == {
        "dataset",
        "task",
        "contract",
        "run",
        "score",
    }
    down = catalog.lineage(LAB + "data")
    assert (sorted(s.status for s in down.scores), down.stale) == (
        ["reported", "reported", "reproduced"],
        {},
    )
    dataset(
        project.folder,
        ROWS + "e,3,small,test\n",
        {"id": "Text", "x": "Integer", "size": "Text", "split": "Text"},
    )
    edit(project.dataset, lambda data: data.update({"@id": LAB + "data"}))
    catalog.add(project.dataset, on_conflict="replace")
    down = catalog.lineage(LAB + "data")
    assert list(down.stale) == [LAB + "claim"]
    assert "(1 verified, 2 stale)" in down.to_text()
    assert "claim" in "".join(ElementTree.fromstring(down.to_svg()).itertext())
    assert down.to_mermaid().count("-->") == len(down.graph.edges)
    assert len(catalog.leaderboard()) == 1


def test_a_query_gives_every_form_and_keeps_text_as_text(catalog):
    catalog.add(reported("=cmd()", -0.5))
    query = (
        f"SELECT ?system ?value {{ ?s ix:task <{LAB}spam> ; ix:system ?system ; ix:value ?value }}"
    )

    def ask(text, form):
        return cli("catalog", "query", text, "--format", form, "--catalog", catalog.folder).stdout

    assert json.loads(ask(query, "json"))["results"]["bindings"][0]["system"] == {
        "type": "literal",
        "value": "=cmd()",
    }
    assert ask(query, "csv").split() == ["system,value", "'=cmd(),-0.5"]
    graph = rdflib.Graph().parse(data=ask("CONSTRUCT WHERE { ?c a ct:Contract }", "turtle"))
    assert len(graph) == len(catalog.list(kind="contract")) > 0


@given(st.text())
def test_a_parameter_is_only_ever_a_value(text):

    query = bind("SELECT ($x AS ?v) ('$x' AS ?w) {} # $x", {"x": ox.Literal(text)})
    assert [[term.value for term in row] for row in ox.Store().query(query)] == [[text, "$x"]]


@in_ci
def test_every_saved_query_answers(catalog, project, tmp_path):
    ct.reproduce("wine-1nn", tmp_path / "run", catalog=catalog.folder)
    catalog.add(ct.Card.from_dict(evaluation()))
    values = {
        "system": "Bayes",
        "least": 0.8,
        "contract": "wine-1nn",
        "dataset": "wine",
    }
    values |= {"first": "Llama 3 8B", "second": "Llama 2 7B", "alias": "llama-3-8b"}
    for saved in catalog.saved_queries():
        values["task"] = "bbh" if saved.name == "scores-by-subtask" else "MMLU"
        answer = catalog.query(
            saved.name, {p.name: values[p.name] for p in saved.parameters if not p.default}
        )
        assert (saved.name, bool(answer.rows), answer.notes) == (saved.name, True, ())
    with pytest.raises(ct.CroissantTasksError, match="--param task="):
        catalog.query("scores-of-task")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * { SERVICE <http://127.0.0.1:1/> { ?s ?p ?o } }", "SERVICE is not allowed"),
        ("SELECT * { ?s ?p 1sErViCe SILENT<http://127.0.0.1:1/>{} }", "query:1:"),
        ("PREFIX x: <http://127.0.0.1:1/> SELECT * { SERVICEx:y {} }", "query:1:"),
        ("LOAD <http://127.0.0.1:1/>", "LOAD is not allowed"),
        ("INSERT DATA { <a:a> <a:b> 1 }", "INSERT is not allowed"),
        ("SELECT *\n{ ?s foo:name ?o }", 'query:2:6: the prefix "foo:"'),
        ("SELECT * { ?s ?p }", "query:1:"),
        ("SELECT * " + "{" * 100_000 + "}" * 100_000, "nested too deeply"),
        ("score-of-task", 'Did you mean "scores-of-task"'),
    ],
    ids=lambda value: value[:30],
)
def test_a_query_that_is_wrong_or_not_allowed_is_refused(query, message):
    with pytest.raises(ct.CroissantTasksError, match=message):
        ct.Catalog().query(query)


def test_the_word_service_may_stand_in_a_query():
    assert ct.Catalog().query('SELECT ?service { BIND ("Service" AS ?service) }').rows == [
        {"service": "Service"}
    ]


def test_a_runaway_query_is_stopped():
    with pytest.raises(ct.CroissantTasksError, match=r"stopped after 0\.5 s"):
        ct.Catalog().query(
            "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }", timeout=0.5
        )


def test_an_unknown_term_gets_a_suggestion():
    notes = ct.Catalog().query("ASK { ?c a ct:Contrat ; ct:metric ?m ; ct:unit 'ct:x' }").notes
    assert [note.rpartition(" ")[2] for note in notes] == [
        '"ct:Contract"?',
        '"cr:metric"?',
        '"sc:unitText"?',
    ]


def test_a_release_keeps_digits_and_any_change_is_caught(catalog, tmp_path):
    catalog.add(
        write(tmp_path / "a.jsonld", reported("a", 14.5).source.text.replace("14.5", "14.50"))
    )
    out = tmp_path / "release"
    made = catalog.export(out)
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=out, check=True)
    for name, form in (
        ("catalog.nq", "nquads"),
        ("catalog.trig", "trig"),
        ("catalog.jsonld", "json-ld"),
    ):
        assert (
            len(
                list(
                    rdflib.Dataset()
                    .parse(out / name, format=form)
                    .store.triples((None, None, None))
                )
            )
            > 2000
        )
        assert "14.50" in (out / name).read_text()
    assert ct.Catalog(out).verify().counts == made.counts == catalog.verify().counts
    assert ct.Catalog(tmp_path / "catalog").export(tmp_path / "again").files == made.files
    write(out / "catalog.nq", (out / "catalog.nq").read_text().replace("14.50", "94.50"))
    result = cli("catalog", "verify", out)
    assert (result.exit_code, "catalog.nq has changed" in result.stdout) == (1, True)


def test_a_hidden_reference_is_in_no_answer_or_release(catalog, project, tmp_path):
    reference = {
        "value": 75.0123,
        "unit": "percent",
        "tolerance": "absolute",
        "margin": 1,
        "source": "T1",
    }
    project.contract(referenceScore=reference, description="We got 75.0123.")
    ct.freeze(project.path, tmp_path / "hidden.jsonld", hide_reference=True)
    assert ct.reproduce(project.path, project.out, catalog=catalog.folder).verdict == "reproduced"
    catalog.export(tmp_path / "release")
    salt = json.loads(project.path.read_text())["salt"]
    for content in (path.read_text() for path in (tmp_path / "release").iterdir()):
        assert "75.01" not in content and salt not in content
    assert [
        entry.status
        for board in catalog.leaderboard(LAB + "sizes", reported=True)
        for entry in board.entries
    ] == ["verified"]
    catalog.add(
        ct.Card.from_dict({"@id": LAB + "s", "@type": "TaskSuite", "averages": LAB + "sizes"})
    )
    (board,) = catalog.leaderboard(LAB + "s", reported=True)
    system = catalog.system(board.entries[0].system)
    assert system.scores
    for answer in (board, system):
        assert "75.01" not in json.dumps(answer.to_dict()) + answer.to_pandas().to_csv()


def test_a_task_without_a_card_is_found_by_its_name(catalog):
    catalog.add(reported("m", 0.5, task="cardless"))
    assert ranking(*catalog.leaderboard("cardless", reported=True)) == [(1, "m", 0.5)]


def test_a_reported_score_with_a_loose_name_is_shown_as_written(catalog):
    boards = spam(catalog, *(reported("a", 45.3, name) for name in ("mAP", "map_at_10", "map@10")))
    assert [(board.unit, ranking(board)) for board in boards] == [(None, [(1, "a", 45.3)])] * 3
