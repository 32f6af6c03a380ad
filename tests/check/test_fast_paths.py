"""Each shortcut that checking takes, beside the plain way that it stands for."""

import json
import os
import random
import re
from contextlib import suppress

import pyoxigraph as ox
import pytest
from outside import ROOT

import croissant_tasks as ct
from croissant_tasks.cards.card import read_card
from croissant_tasks.cards.id_scan import IdScan
from croissant_tasks.check.shacl.value_tests import _branches
from croissant_tasks.jsonld import parser
from croissant_tasks.jsonld.context import bundled
from croissant_tasks.jsonld.namespaces import CONTEXT_URL, LOCAL_BASE, PREFIXES

LAB = "https://lab.example/"


def test_a_card_says_the_same_with_only_the_terms_that_it_uses(monkeypatch):
    chance, terms = random.Random(0), [key for key in bundled() if key[0] != "@"]

    def node(depth):
        values = [chance.choice(terms), f"{chance.choice(terms)}:x", "sc:Text", 2]
        found = {key: chance.choice(values) for key in chance.sample(terms, 4)}
        inner = {key: node(depth - 1) for key in chance.sample(terms, depth)}
        return {"@type": chance.choice(terms), **found, **inner}

    def statements(data):
        try:
            triples = ct.Card.from_dict(data).graph.triples()
            return [re.sub(r"_:[0-9a-f]{8,}", "_:", str(triple)) for triple in triples]
        except ct.CardError as error:
            return str(error)

    cards = [node(2) for _ in range(100)]
    cards += [json.loads(path.read_text()) for path in (ROOT / "catalog/wine").glob("*.jsonld")]
    trimmed = list(map(statements, cards))
    monkeypatch.setattr(parser, "bundled_for", lambda text: bundled())
    assert trimmed == list(map(statements, cards))
    assert sum(isinstance(found, list) for found in trimmed) > 50


def test_a_pattern_matches_where_one_of_its_branches_does():
    chance, split = random.Random(0), 0
    tokens = [*"ab^$|||", r"\|", "[|(]", "[]|]", r"[^\]|]", "(a|b)", r"\(", "(?!a|b)", r"(a)\1"]
    for _ in range(500):
        pattern = "".join(chance.choices(tokens, k=5))
        branches = _branches(pattern)
        split += len(branches) > 1
        for text in ("".join(chance.choices("ab|(]", k=size)) for size in range(6)):
            assert bool(re.search(pattern, text)) == any(re.search(b, text) for b in branches)
    assert split > 100


@pytest.mark.parametrize("earlier_searches", [0, 11])
def test_a_scan_offers_the_files_that_may_describe_an_id(tmp_path, earlier_searches):
    wanted = LAB + "bench#part"
    offered = {
        "first": {"@id": wanted, "name": "x"},
        "last": {"name": "x", "@id": wanted},
        "prefixed": {"@id": "lab:bench#part", "name": "x"},
        "relative": {"@id": LAB + "bench", "subTask": {"@id": "#part", "name": "x"}},
        "url": {"url": wanted, "name": "x"},
    }
    others = {
        "link": {"name": "x", "isBasedOn": {"@id": wanted}},
        "namesake": {"@id": LAB + "other#part", "name": "x"},
        "plain-link": {"name": "x", "isBasedOn": wanted},
        "suffix": {"@id": "urn:x:other-part", "name": "x"},
        "text": {"description": wanted, "name": "x"},
    }
    for name, data in (offered | others).items():
        (tmp_path / f"{name}.jsonld").write_text(json.dumps(data, indent=2))
    scan = IdScan(map(str, sorted(tmp_path.iterdir())))
    for number in range(earlier_searches):
        assert not list(scan.describing(f"{LAB}absent-{number}"))
    assert list(scan.describing(wanted)) == [str(tmp_path / f"{name}.jsonld") for name in offered]


def spellings(iri):
    """Each way to write an id: what the context needs for it, the key, and the text."""
    yield {}, "@id", iri
    yield {"uri": "@id"}, "uri", iri
    yield {"uri": {"@id": "@id"}}, "uri", iri
    yield "https://schema.org", "id", iri
    yield {"@base": iri + "/more/"}, "@id", "../.." + iri[iri.rfind("/") :]
    yield {"@base": iri + "more"}, "@id", "."
    for cut in range(len(LAB) - 2, len(iri) + 1):
        yield {"lab": iri[:cut]}, "@id", f"lab:{iri[cut:]}"
        yield {"lab": {"@id": iri[:cut], "@prefix": True}}, "@id", f"lab:{iri[cut:]}"
        yield {"@base": iri[:cut]}, "@id", iri[cut:]
    for prefix, namespace in PREFIXES.items():
        yield {}, "@id", iri.replace(namespace, f"{prefix}:")
    yield {}, "@id", iri.removeprefix(LOCAL_BASE)


@pytest.mark.parametrize("earlier_searches", [0, 11])
@pytest.mark.parametrize(
    "iri",
    [
        LAB + "bench-1",
        LAB + "bench#part",
        LAB + "prüfung/😀#größe",
        LAB + "bench/",
        LAB + "t?id=3",
        LOCAL_BASE + "#part",
        PREFIXES["prov"] + "bench",
    ],
)
def test_a_scan_finds_an_id_however_it_is_spelt(tmp_path, iri, earlier_searches):
    chance, describing = random.Random(0), []

    def escaped(text):
        return re.sub(r"[@/a-z]", lambda m: chance.choice([m[0], f"\\u{ord(m[0]):04x}"]), text)

    for number, (context, key, written) in enumerate(spellings(iri)):
        members = chance.sample([(key, written), ("name", "x")], 2)
        data = {"@context": [CONTEXT_URL, context], "subTask": dict(members)}
        text = json.dumps(data, indent=chance.choice([None, 2]), ensure_ascii=False)
        texts = [json.dumps(data), text.replace("/", "\\/"), text]
        texts += [re.sub(r'"[^"]*"', lambda match: escaped(match[0]), text)]
        (path := tmp_path / f"{number:03}.jsonld").write_text(chance.choice(texts), "utf-8")
        with suppress(ct.CardError):
            describing += [str(path)] * read_card(path).describes(iri)
    scan = IdScan(map(str, sorted(tmp_path.iterdir())))
    for number in range(earlier_searches):
        assert not {*scan.describing(f"{LAB}absent-{number}")} & {*describing}
    assert len(describing) > 20
    assert {*describing} <= {*scan.describing(iri)}


def test_a_scan_does_not_wait_for_a_pipe_beside_the_card(tmp_path):
    os.mkfifo(tmp_path / "bench.jsonld")
    assert not list(IdScan([str(tmp_path / "bench.jsonld")]).describing(LAB + "bench"))


def test_findings_across_cards_parse_only_the_first_owner_of_an_id_again(tmp_path, monkeypatch):
    for number, metric in enumerate(["accuracy"] * 3 + ["Accuracy"]):
        result = {"@type": "EvaluationResult", "metric": metric, "value": number / 10}
        card = {"@context": CONTEXT_URL, "@id": LAB + "scores", "@type": "EvaluationTask"}
        card |= {"evaluatedSolution": LAB + "model", "evaluationResults": [result]}
        (tmp_path / f"{number}.jsonld").write_text(json.dumps(card))
    parsed, parse = [], ox.parse

    def counted(text, format, **options):
        parsed.append(format)
        return parse(text, format, **options)

    monkeypatch.setattr(ox, "parse", counted)
    codes = [found.code for found in ct.check_cards(tmp_path).findings]
    assert (codes.count("id-conflict"), codes.count("metric-spelling")) == (3, 1)
    assert parsed.count(ox.RdfFormat.JSON_LD) == 4 + 1
