"""The compiled engine is held to pyshacl, the reference."""

import copy
import json
import random

import pytest
from outside import ROOT, in_ci
from projects import evaluation, write

import croissant_tasks as ct
from croissant_tasks.check.checker import require
from croissant_tasks.check.shacl.engine import Shapes, shapes_to_run
from croissant_tasks.jsonld.context import bundled
from croissant_tasks.jsonld.graph import Graph

SEEDS = [
    evaluation(),
    *(
        ct.load_card(name).to_dict()
        for name in ("wine-qda", "digits-forest", "digits-reading", "wine-qda-numpy")
    ),
    json.loads((ROOT / "docs/examples/bounded-training.jsonld").read_text()),
]
ODD = [
    None,
    True,
    0,
    -1,
    1,
    2.5,
    "",
    "x",
    "TODO",
    "85%",
    "interval",
    "bounded",
    "absolute",
    "../a",
    [],
    {},
    [1, 2],
]
ODD += [
    {"@id": "https://example.org/x"},
    {"@value": "x", "@language": "fr"},
    {"@type": "https://schema.org/Dataset"},
]
KEYS = [key for key in bundled() if key[0].islower() and key not in ("cr", "ct", "sc")]


def mutated(chance):
    card = copy.deepcopy(chance.choice(SEEDS))
    for _ in range(chance.randint(1, 4)):
        slots, pending = [], [card]
        while pending:
            holder = pending.pop()
            steps = (
                [s for s in holder if s != "@context"]
                if isinstance(holder, dict)
                else range(len(holder))
            )
            slots += [(holder, step) for step in steps]
            pending += [holder[step] for step in steps if isinstance(holder[step], dict | list)]
        if not slots:
            break
        (holder, step), (other, place) = chance.choice(slots), chance.choice(slots)
        action = chance.randrange(5)
        if action == 0:
            del holder[step]
        elif action == 1 and isinstance(holder, dict):
            holder[chance.choice(KEYS)] = copy.deepcopy(chance.choice(ODD))
        else:
            holder[step] = copy.deepcopy(other[place] if action == 2 else chance.choice(ODD))
    return card


@in_ci
@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=in_ci) for n in range(2, 6))])
def test_both_engines_give_the_same_findings_on_mutated_cards(seed):
    chance, from_shapes = random.Random(seed), 0
    for _ in range(25):
        try:
            card = ct.Card.from_dict(mutated(chance))
        except ct.CardError:
            continue
        fast, slow = (ct.check_cards(card, profile="frozen", engine=e) for e in ("auto", "pyshacl"))
        assert fast == slow, card.source.text
        from_shapes += sum(found.violation is not None for found in fast.findings)
    assert from_shapes > 10


def test_requiring_cards_refuses_those_that_a_full_check_fails(tmp_path):
    chance, refused = random.Random(0), []
    for number in range(80):
        path = write(tmp_path / f"{number % 8}.jsonld", mutated(chance))
        if (report := ct.check_cards(path)).conforms:
            require([path])
        else:
            with pytest.raises(ct.CheckFailed) as caught:
                require([path])
            assert caught.value.report == report
        refused.append(not report.conforms)
    assert 5 < sum(refused) < 75


@pytest.mark.parametrize("profile", ["core", "complete", "frozen"])
def test_our_own_shapes_never_need_pyshacl(profile):
    assert Shapes(shapes_to_run(profile, "auto")[0].graph, "auto", "test").is_compiled


@pytest.mark.parametrize(
    "rule",
    ["sh:minLength 1", "sh:deactivated true", "sh:closed true", "sh:node <urn:s>", "sh:sparql []"],
)
def test_any_other_shape_goes_to_pyshacl(rule):
    turtle = (
        f"@prefix sh: <http://www.w3.org/ns/shacl#> . <urn:s> sh:targetClass <urn:c> ; {rule} ."
    )
    assert not Shapes(Graph.from_turtle(turtle.encode()), "auto", "test").is_compiled


def test_a_card_with_its_own_subclasses_is_reasoned_about():
    card = evaluation()
    card["@context"]["rdfs"] = "http://www.w3.org/2000/01/rdf-schema#"
    card["@graph"] += [
        {"@id": "urn:Entry", "rdfs:subClassOf": {"@id": "cr:TaskSolution"}},
        {"@type": "urn:Entry"},
    ]
    assert {found.code for found in ct.check_cards(ct.Card.from_dict(card)).errors} == {
        "missing-property"
    }
