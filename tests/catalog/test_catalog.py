import json
import shutil

import pytest
from projects import LAB, PREDICT, cli, edit, evaluation, write

import croissant_tasks as ct


@pytest.fixture
def catalog(tmp_path):
    return ct.Catalog(tmp_path / "catalog")


def test_adding_is_checked_idempotent_and_all_or_nothing(catalog, project, tmp_path):
    good, bad = write(tmp_path / "a.jsonld", evaluation()), write(tmp_path / "b.jsonld", "{}")
    with pytest.raises(ct.CheckFailed):
        catalog.add([good, bad])
    assert catalog.add(good).added == (LAB + "spam",)
    assert catalog.add(good).unchanged == (LAB + "spam",)
    edit(good, lambda card: card["@graph"][0].update({"sc:name": "Ham"}))
    with pytest.raises(ct.InputError, match="other content"):
        catalog.add([project.problem, good])
    assert catalog.query(f"ASK {{ <{LAB}sizes> ?p ?o }}").to_dict()["boolean"] is False


def test_a_contract_can_be_reproduced_from_the_catalog_alone(catalog, project):
    catalog.add(project.frozen())
    shutil.rmtree(project.folder)
    assert ct.reproduce("claim", project.out, catalog=catalog.folder).verdict == "reproduced"


def test_the_leaderboard_ranks_verified_runs_and_shares_ties(catalog, project, tmp_path):
    path = project.frozen()
    for name, limit in (("same", 5), ("better", 6), ("worse", 0)):
        solution = project.solution(name, PREDICT.replace("> 5", f"> {limit}"))
        ct.reproduce(path, tmp_path / name, solution=solution, catalog=catalog.folder)
    ct.reproduce(path, project.out, catalog=catalog.folder)
    (board,) = catalog.leaderboard()
    assert [(e.rank, e.system, e.value) for e in board.entries] == [
        (1, "better", 1),
        (2, "claim", 0.75),
        (2, "same", 0.75),
        (4, "worse", 0.5),
    ]


def test_a_tampered_run_is_refused(catalog, project):
    project.run()
    write(project.out / "logs/1-predict.log", "edited")
    with pytest.raises(ct.InputError, match="invalid"):
        catalog.add([project.path, project.out])


def test_a_query_gives_w3c_results():
    query = 'SELECT ?v { ?c sc:name "LDA on Wine, leave-one-out" ; ct:referenceScore/cr:value ?v }'
    answer = json.loads(cli("catalog", "query", query, "--format", "json").stdout)
    assert (answer["head"]["vars"], answer["results"]["bindings"][0]["v"]["value"]) == (
        ["v"],
        "98.9",
    )


def test_a_cards_own_word_never_makes_a_verdict(catalog, project):
    forged = project.card("forged", "Verdict", verdict="reproduced")
    with pytest.raises(ct.InputError, match="verified"):
        catalog.add(forged)
    catalog.add(project.card("carrier", "Task", input=forged.name))
    assert catalog.query("ASK { ?v a ct:Verdict }").to_dict()["boolean"] is False
