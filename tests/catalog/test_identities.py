import json

import pytest
from projects import LAB, cli, reported, write

import croissant_tasks as ct

IMPORTED = "https://w3id.org/croissant-tasks/imported/"
HUB = "https://huggingface.co/datasets/"
FRACTION, PERCENT = {"unit": "fraction"}, {"unit": "percent"}


def values(found):
    return sorted(score.value for score in found.scores)


def identity(kind, name, **more):
    return ct.Card.from_dict(
        {"@id": f"{LAB}{kind}-{name}", "@type": f"{kind}Identity", "name": name, **more}
    )


def scored(task, value, system="m", metric="accuracy", **more):
    """A task with this id, and a score on it."""
    card = reported(system, value, metric, task).to_dict() | {"isBasedOn": task}
    card["evaluation"]["evaluatedSolution"] = card["@id"]
    own = {"@id": task, "@type": "Task", "name": task.rpartition("/")[2], **more}
    return [ct.Card.from_dict(own), ct.Card.from_dict(card)]


def own_values(catalog, task):
    return sorted(score.value for score in catalog.scores(task) if score.system == "m")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A catalog that no test changes."""
    catalog = ct.Catalog(tmp_path_factory.mktemp("models"))
    five = {"protocol": {"shots": 5}}
    catalog.add(
        [
            reported("meta-llama/Meta-Llama-3-8B @ precision=bfloat16", 0.1),
            reported("hf/META-LLAMA/meta-llama-3-8b", 0.2),
            reported("meta/llama-3-8b", 0.3),
            reported("meta-llama/Meta-Llama-3-8B-Instruct", 0.4),
            reported("mirror/Meta-Llama-3-8B", 0.5),
            reported("lab/net @ step1000", 0.6, result=FRACTION, dateCreated="2024-02-01"),
            reported("Lab/Net @ step200", 50, result=PERCENT, dateCreated="2024-03-01"),
            reported("lab/net @ step200", 0.7, result=FRACTION, **five),
            reported("lab/net @ final", 0.8, "f1"),
            reported("lab/rival @ step200", 0.45, result=FRACTION),
            reported("lab/rival @ step300", 0.55, result=FRACTION),
            reported("other/rival", 0.9),
            reported("unnamed @ row 1", 0.11),
            reported("unnamed @ row 2", 0.12),
            reported("Ours", 0.13, source="https://lab.test/one"),
            reported("Ours", 0.14, source="https://lab.test/two"),
            reported("lab/embedder", 0.15, "main_score"),
            reported("lab/embedder", 0.16, "ndcg_at_3"),
            reported("lab/embedder", 0.17, task="ham"),
        ]
    )
    return catalog


@pytest.mark.parametrize("name", ["Llama-3-8B", "llama 3 8b", "hf://meta-llama/Meta-Llama-3-8B"])
def test_any_name_gives_the_scores_under_all_names(models, name):
    found = models.system(name)
    assert values(found) == [0.1, 0.2, 0.3, 66.6, 75.7, 76.1, 78.6]
    assert (found.name, found.similar) == ("Llama-3-8B", ("mirror/Meta-Llama-3-8B",))


def test_an_instruct_model_is_another_system(models):
    assert values(models.system("Llama-3-8B-Instruct", task=LAB + "spam")) == [0.4]


def test_a_claim_belongs_to_its_contracts_solution(models):
    assert values(models.system("Llama-3-70B", task="mmlu_pro")) == [52.78]


def test_a_hub_id_joins_in_any_case_and_a_variant_can_be_picked(models):
    assert values(models.system("net")) == [0.6, 0.7, 0.8, 50]
    assert values(models.system("lab/net @ step200")) == [0.7, 50]
    assert values(models.system("lab/net", metric="F1-Score")) == [0.8]


def test_equal_names_alone_are_little_evidence(models):
    assert values(models.system("unnamed @ row 2")) == [0.12]
    assert "may not mean one system" in models.system("Ours").notes[0]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rival", "names 2 systems. Pick one: lab/rival, other/rival"),
        ("embed", "part of these names: lab/embedder"),
        ("lab/embeder", 'Did you mean "lab/embedder"'),
        ("lab/net @ step5", "It has final, step1000, step200"),
    ],
)
def test_an_unclear_name_is_refused_with_the_choices(models, name, message):
    with pytest.raises(ct.CroissantTasksError, match=message):
        models.system(name)


def test_text_folds_the_other_metrics_and_json_does_not(models):
    command = ["catalog", "system", "embedder", "--catalog", models.folder]
    folded = cli(*command).stdout
    assert ("0.15" in folded, "0.16" in folded, "0.17" in folded) == (True, False, True)
    assert "0.16" in cli(*command, "--all").stdout
    scores = json.loads(cli(*command, "--format", "json").stdout)["scores"]
    assert [(s["task"], s["metric"], s["value"]) for s in scores] == [
        (LAB + "ham", "accuracy", 0.17),
        (LAB + "spam", "main_score", 0.15),
        (LAB + "spam", "ndcg_at_3", 0.16),
    ]


def test_a_task_with_many_subsets_is_folded_until_it_is_asked_for(catalog):
    many = [reported("m", n, recordSet=f"language {n}") for n in range(13)]
    catalog.add([*many, reported("m", 0.5, task="ham")])
    found = catalog.system("m", fold=True)
    assert (values(found), f"folded: {LAB}spam" in found.notes[0]) == ([0.5], True)
    assert values(catalog.system("m", task=LAB + "spam", fold=True)) == list(range(13))


def test_a_history_is_in_order_in_one_unit_and_keeps_settings_apart(models):
    found = models.history("lab/net")
    points = [(s.unit, [(p.at, p.value) for p in s.points]) for s in found.series]
    assert points == [("percent", [(200, 50), (1000, 60)]), ("fraction", [(200, 0.7)])]
    assert "left out (1)" in found.notes[0]
    (dated,) = models.history("lab/net", "date").series
    assert [(p.at, p.variant) for p in dated.points] == [
        ("2024-02-01", "step1000"),
        ("2024-03-01", "step200"),
    ]
    shown = cli("catalog", "system", "net", "--by", "checkpoint", "--catalog", models.folder)
    assert ["1000", "60"] in map(str.split, shown.stdout.splitlines())


def test_two_systems_are_paired_only_in_one_setting_and_step_by_step(models):
    found = models.side_by_side("lab/net", "lab/rival")
    assert [(p.first.value, p.second.value, p.difference) for p in found.pairs] == [(50, 0.45, 5)]
    assert [sorted(s.value for s in own) for own in found.unpaired] == [[0.6, 0.7, 0.8], [0.55]]
    shown = cli("catalog", "system", "lab/net", "lab/rival", "--catalog", models.folder).stdout
    assert shown.splitlines()[1].split()[2:6] == ["50", "45", "+5", "percent"]
    with pytest.raises(ct.CroissantTasksError, match="Both names are Llama-3-8B"):
        models.side_by_side("Llama 3 8B", "meta/llama-3-8b")


def test_systems_and_benchmarks_are_listed(models):
    assert [f.name for f in models.list("system", search="llama 3 8b")] == [
        "Llama-3-8B",
        "Llama-3-8B-Instruct",
    ]
    (found,) = models.list("benchmark", search="arc_easy")
    assert (found.name, found.scores) == ("ARC-Easy", len(models.scores("arc-easy")))


def test_an_alias_is_a_card_that_shows_in_sparql_and_can_be_undone(catalog):
    odd = '/models/"base" <1>'
    catalog.add([reported("mine", 0.1), reported(f"{odd} @ int8", 0.2)])
    done = catalog.alias("mine", odd)
    assert (done.kind, len(done.added), values(catalog.system(odd))) == ("system", 1, [0.1, 0.2])
    assert catalog.alias(odd, "mine").added == ()
    rows = catalog.query("scores-under-all-names", {"alias": "MINE"}).rows
    assert [row["system"] for row in rows] == [f"{odd} @ int8", "mine"]
    assert catalog.alias("mine", odd, remove=True).removed == done.added
    assert values(catalog.system("mine")) == [0.1]
    assert catalog.remove(catalog.alias("mine", odd).added) == done.added
    assert values(catalog.system("mine")) == [0.1]


def test_a_bundled_identity_can_gain_and_lose_names(catalog):
    assert catalog.alias("mine", "Llama 3 8B").name == "Llama-3-8B"
    catalog.add(reported("mine", 0.1))
    apart = catalog.alias("Llama-3-8B", "Llama 3 8B", remove=True)
    assert values(catalog.system("Llama-3-8B")) == [0.1]
    again = catalog.alias("Llama-3-8B", "Llama 3 8B")
    assert (again.added, again.removed) == ((), apart.added)
    assert len(catalog.system("mine").scores) == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Llama-3-8B", "Llama-3-8B-Instruct"], "each have an identity"),
        (["a", "a"], "two different names"),
        (["a", "b @ step1"], "is a variant"),
        (["a", " "], "is not a name"),
        (["a", "b" * 501], "1 to 500 characters"),
        (["a", "b\nc"], "is not a name"),
        (["Llama-3-8B", "mmlu"], "Pass --kind"),
        (["Llama-3-8B", "GPT-J 6B", "--remove"], "is not a name of"),
        (["Llama 3 8B", "Llama-3-8B", "--remove"], "is the main name"),
        (["HellaSwag", IMPORTED + "mteb/HellaSwag"], 'states that "mteb/HellaSwag" is not'),
    ],
)
def test_a_wrong_alias_is_refused_and_changes_nothing(tmp_path, arguments, message):
    result = cli("catalog", "alias", *arguments, "--catalog", tmp_path / "new")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "new").exists()


def test_circular_cards_join_nothing_and_say_so(catalog):
    cards = [identity("System", "a", alternateName="b"), identity("System", "b", alternateName="a")]
    cards += [identity("System", name, alternateName="shared") for name in "cd"]
    catalog.add([*cards, reported("c", 0.1), reported("shared", 0.2)])
    with pytest.raises(ct.CroissantTasksError, match=f'"a" is ambiguous.*{LAB}System-b'):
        catalog.system("a")
    found = catalog.system("c")
    assert (values(found), "another identity claims it" in found.notes[0]) == ([0.1], True)
    catalog.alias("d", "shared", remove=True)
    assert values(catalog.system("c")) == [0.1, 0.2]
    catalog.remove(LAB + "System-b")
    assert catalog.system("b").name == "a"


def test_a_benchmarks_name_finds_each_harness_and_no_namesake(catalog):
    catalog.add(
        [
            *scored(IMPORTED + "lm-eval/arc_challenge", 0.1),
            *scored(IMPORTED + "inspect/inspect_evals/arc_challenge", 0.2),
            *scored(IMPORTED + "mteb/HellaSwag", 0.3),
            *scored(LAB + "endings", 0.4, input=HUB + "Rowan/hellaswag"),
            *scored(LAB + "mixture", 0.5, input=[HUB + "Rowan/hellaswag", HUB + "piqa"]),
            *scored(LAB + "hellaswag", 0.6),
        ]
    )
    assert catalog.scores("arc-challenge") == catalog.scores("arc_challenge")
    assert own_values(catalog, "ARC-Challenge") == [0.1, 0.2]
    assert own_values(catalog, "lm-eval/arc_challenge") == [0.1]
    assert own_values(catalog, "hellaswag") == [0.4, 0.6]
    names = {score.value: score.name for score in catalog.system("m").scores}
    assert [names[value] for value in (0.2, 0.3, 0.4)] == [
        "ARC-Challenge",
        "mteb/HellaSwag",
        "HellaSwag",
    ]
    catalog.alias("HellaSwag", ["endings", LAB + "hellaswag"], remove=True)
    assert own_values(catalog, "hellaswag") == []


def test_tasks_are_joined_by_an_alias_and_parted_again(catalog):
    twins = [*scored(IMPORTED + "lm-eval/twin", 0.3), *scored(IMPORTED + "mteb/twin", 0.4)]
    catalog.add([*scored(LAB + "spam", 0.1), *scored(LAB + "junk", 0.2), *twins])
    with pytest.raises(ct.CroissantTasksError, match="Pick from: lm-eval/twin, mteb/twin"):
        catalog.alias("spam", "twin")
    assert catalog.alias("spam", ["junk", "lm-eval/twin"]).kind == "benchmark"
    assert own_values(catalog, "junk") == own_values(catalog, "spam") == [0.1, 0.2, 0.3]
    assert catalog.alias("spam", "junk", remove=True).added == ()
    assert (own_values(catalog, "junk"), own_values(catalog, "spam")) == ([0.2], [0.1, 0.3])
    catalog.alias("ARC-Easy", "ARC-e", remove=True)
    with pytest.raises(ct.CroissantTasksError, match="no task"):
        catalog.scores("ARC-e")


def test_no_bundled_name_has_two_identities():
    catalog = ct.Catalog()
    query = """SELECT ?name { VALUES ?type { ct:SystemIdentity ct:BenchmarkIdentity }
      ?one a ?type ; sc:name|sc:alternateName|sc:identifier|sc:sameAs ?written
    } GROUP BY ?type (LCASE(STR(?written)) AS ?name) HAVING (COUNT(DISTINCT ?one) > 1)"""
    assert catalog.query(query).rows == []
    assert len(catalog.list("benchmark")) >= 50


def test_an_identity_needs_one_name(tmp_path):
    card = identity("System", "a").to_dict() | {"name": ["a", "b"], "alternateName": 3}
    report = ct.check_cards(write(tmp_path / "a.jsonld", card))
    assert {"too-many-values", "bad-value"} <= {finding.code for finding in report.findings}


def test_two_tasks_of_one_harness_are_never_lined_up(catalog, tmp_path):
    scores = {"a": {"mmlu": 0.6, "mmlu_continuation": 0.3}, "b": {"mmlu_continuation": 0.4}}
    for model, own in scores.items():
        config = {"model": "hf", "model_args": f"pretrained=lab/{model},revision=step1"}
        results = {task: {"acc,none": value} for task, value in own.items()}
        data = {"results": results, "n-shot": dict.fromkeys(own, 5), "config": config}
        (path := tmp_path / f"results_{model}.json").write_text(json.dumps(data))
        ct.import_files(path, "lm-eval-results", catalog=catalog.folder)
    (pair,) = catalog.side_by_side("lab/a", "lab/b").pairs
    assert (pair.first.name, pair.difference) == ("lm-eval/mmlu_continuation", -0.1)
    assert [len(each.points) for each in catalog.history("lab/a", "checkpoint").series] == [1, 1]
