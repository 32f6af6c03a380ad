"""A saved query misses nothing because a card leaves out what is optional, or has a hidden version."""

import pytest
from projects import LAB, PREDICT, edit, reported, write

import croissant_tasks as ct
from croissant_tasks.catalog.sparql.parameters import parameters_of


def own(catalog, name, column, **values):
    rows = catalog.query(name, values).rows
    return [row[column].removeprefix(LAB) for row in rows if row[column].startswith(LAB)]


def test_a_budget_that_names_no_gpu_needs_none(catalog, project):
    budget = {"wallTime": "PT1M", "cpus": 1}
    edit(project.problem, lambda card: card.update(budget=budget))
    budgets = {"none": budget, "zero": budget | {"gpus": 0}, "one": budget | {"gpus": 1}}
    contracts = [project.contract(name, budget=each) for name, each in budgets.items()]
    contracts.append(edit(project.contract("inherits", budget=None), lambda card: card.pop("name")))
    catalog.add([project.problem, *contracts])
    assert own(catalog, "contracts-without-gpu", "contract") == ["inherits", "none", "zero"]


def test_claims_and_runs_follow_a_revealed_contract(catalog, project):
    hidden = ct.freeze(project.path, hide_reference=True).hidden.path
    catalog.add(hidden)
    solution = project.solution("theirs", PREDICT, reproduces=LAB + "claim-hidden")
    ct.reproduce(hidden, project.out, solution=solution, catalog=catalog)

    def verdicts(contract):
        rows = catalog.query("runs-of-contract", {"contract": contract}).rows
        return [(row["system"], row["verdict"]) for row in rows]

    assert own(catalog, "unreproduced-claims", "contract") == ["claim-hidden"]
    assert verdicts("claim-hidden") == [("theirs", "verified")]
    ct.freeze(project.path, reveal=True, catalog=catalog)
    assert own(catalog, "unreproduced-claims", "contract") == []
    assert verdicts("claim-hidden") == verdicts("claim") == [("theirs", "reproduced")]
    catalog.remove(ct.load_run(project.out).id)
    assert own(catalog, "unreproduced-claims", "contract") == ["claim"]


def test_a_dataset_with_no_card_and_a_score_that_is_no_number_are_listed(catalog, project):
    task = project.card("spam", "TaskProblem", input=LAB + "mail", output={"@type": "OutputSpec"})
    catalog.add([task, reported("Llama 3 8B", "n/a")])
    assert own(catalog, "dataset-licences", "dataset") == ["mail"]
    assert own(catalog, "scores-of-task", "part", task="spam") == ["spam"]
    assert own(catalog, "scores-of-system", "task", system="Llama 3 8B") == ["spam"]
    assert own(catalog, "scores-under-all-names", "task", alias="llama-3-8b") == ["spam"]


def test_a_parameter_takes_its_kind_from_its_place(catalog):
    catalog.add([reported(name, 0.5, protocol={"shots": 7}) for name in ("7", "8")])
    query = (
        "SELECT ?who { ?s ix:task $t ; ix:shots $n ; ix:metric $m ; ix:system ?who } LIMIT $most"
    )
    values = {"t": "spam", "n": 7, "m": "Accuracy"}
    assert [len(catalog.query(query, values | {"most": n}).rows) for n in (1, 5)] == [1, 2]
    assert catalog.query("ASK { ?s ix:system $who }", {"who": 7}).boolean


def test_a_bad_file_spoils_only_its_own_query(catalog, caplog):
    write(catalog.folder / "queries/good.rq", "ASK {}")
    write(catalog.folder / "queries/long.rq", "ASK {}" + " " * 2**20)
    (catalog.folder / "queries/latin.rq").write_bytes(b"# caf\xe9")
    assert {"good", "long", "latin"} & {q.name for q in catalog.saved_queries()} == {"good"}
    assert "long.rq: the query is longer than 1 MiB" in caplog.text
    assert catalog.query("good").boolean
    with pytest.raises(ct.InputError, match=r"latin\.rq: the file is not UTF-8"):
        catalog.query("latin")


@pytest.mark.parametrize(
    "comment",
    [
        "# $least (number, default 0.9): The least. \r",
        "  #$least\N{NO-BREAK SPACE}(number,default  0.9) : The least.",
    ],
)
def test_a_parameter_is_declared_however_its_comment_is_spaced(comment):
    (found,) = parameters_of(f"{comment}\nSELECT * {{ ?s ix:value $least }}")
    assert (found.name, found.default, found.description) == ("least", "0.9", "The least.")
