import json
import shutil
from decimal import Decimal
from functools import cache

import pyshacl
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st
from outside import ROOT, SHARED, in_ci, needs_shared, shared_table
from projects import CONTEXT, LAB, evaluation, write
from pyld import jsonld
from rdflib.compare import isomorphic

import croissant_tasks as ct
from croissant_tasks.base import json_text
from croissant_tasks.cards import vocabulary
from croissant_tasks.jsonld.context import bundled, ours
from croissant_tasks.jsonld.source import Place, Source

BUNDLED = sorted((ROOT / "catalog").glob("*/*.jsonld"))
texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
documents = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=15,
)


def test_views_read_cards_in_upstreams_style(tmp_path):
    card = ct.load_card(write(tmp_path / "c.jsonld", evaluation()))
    assert card.problems[0].expected_metrics == ("Accuracy", "Recall")
    assert card.solutions[0].problem == LAB + "spam"
    assert [(r.metric, r.value) for r in card.results] == [
        ("Accuracy", Decimal("0.91")),
        ("Recall", Decimal("0.64")),
    ]


def test_views_give_a_contract_in_seconds_and_bytes():
    (contract,) = ct.load_card("digits-forest").contracts
    assert (contract.budget.wall_time, contract.budget.memory) == (300, 2**30)
    assert [stage.name for stage in contract.stages] == ["project", "train", "predict"]
    assert len(contract.reference.values) == 5, "repeated values must not collapse"
    with pytest.raises(AttributeError):
        contract.seed = 1


def test_saving_keeps_unknown_terms_and_digits(tmp_path):
    text = (
        '{"@context": {"x": "https://x.example/"}, "x:a": 14.0, "dropped": [1.50, 1E3, null, {}]}'
    )
    ct.load_card(write(tmp_path / "a.jsonld", text)).save(tmp_path / "b.jsonld")
    assert "".join((tmp_path / "b.jsonld").read_text().split()) == "".join(text.split())


@pytest.mark.parametrize("row", shared_table("cards/index.tsv"), ids=lambda row: row["path"][-40:])
def test_upstreams_cards_are_saved_whole(row, tmp_path):
    path = SHARED / "cards" / row["path"]
    ct.load_card(path).save(tmp_path / "copy.jsonld")
    assert json.loads((tmp_path / "copy.jsonld").read_text()) == json.loads(path.read_text())


@given(documents)
def test_layout_keeps_any_json(document):
    assert json.loads(json_text.dumps(document)) == document


@given(documents, st.sampled_from([None, 1, "\t"]))
def test_every_value_is_found_at_its_place(document, indent):
    source = Source(json.dumps([document], indent=indent), "x")
    pending = [((0,), document)]
    while pending:
        pointer, value = pending.pop()
        assert json.loads(source.text[slice(*source.span(Place(pointer)))]) == value
        if isinstance(value, dict | list):
            steps = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*pointer, step), inner) for step, inner in steps]


def test_identity_does_not_depend_on_where_the_file_lies(tmp_path):
    data = {"@context": CONTEXT, "@id": "p", "@type": "TaskProblem", "subTask": "#part"}
    one = ct.load_card(write(tmp_path / "a.jsonld", data))
    other = ct.load_card(write(tmp_path / "deep" / "b.jsonld", data))
    assert (one.id, one.problems, one.hash) == (other.id, other.problems, other.hash)


@cache
def plain_shapes(profile):
    return rdflib.Graph().parse(data=ct.profile_shapes(profile))


@in_ci
@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.stem)
def test_plain_tools_read_an_inline_card_as_we_do(path, tmp_path):
    card = ct.load_card(path)
    card.save(tmp_path / "out.jsonld", inline=True)
    plain = rdflib.Graph().parse(tmp_path / "out.jsonld")
    ours_again = rdflib.Graph().parse(data=card.to_rdflib().serialize(format="nt"), format="nt")
    assert isomorphic(plain, ours_again)
    quads = jsonld.to_rdf(json.loads((tmp_path / "out.jsonld").read_text()))["@default"]
    assert sorted(q["predicate"]["value"] for q in quads) == sorted(map(str, plain.predicates()))
    shapes = plain_shapes("core" if path.parent.name == "reported" else "frozen")
    assert pyshacl.validate(plain, shacl_graph=shapes)[0]
    assert ct.load_card(tmp_path / "out.jsonld").hash == card.hash


def test_pyld_computes_the_same_hash_where_there_are_no_numbers():
    import hashlib

    card = ct.load_card("wine-qda-numpy")
    options = {"algorithm": "URDNA2015", "format": "application/n-quads"}
    assert (
        hashlib.sha256(jsonld.normalize(card.to_dict(inline=True), options).encode()).hexdigest()
        == card.hash
    )


@needs_shared
@pytest.mark.parametrize("name", ["wine-cultivar", "wine-qda-numpy", "digits-reading"])
def test_our_problems_and_solutions_pass_upstreams_shapes(name):
    shapes = SHARED / "cards/upstream-shapes/draft/croissant-tasks-shapes.ttl"
    conforms, _, text = pyshacl.validate(ct.load_card(name).to_rdflib(), shacl_graph=str(shapes))
    assert conforms, text


def test_every_term_is_defined_and_has_a_plain_key():
    for iri in vocabulary.properties():
        assert vocabulary.definition(iri) and vocabulary.domains(iri) and vocabulary.ranges(iri)
    for iri in vocabulary.properties() | vocabulary.classes():
        assert ":" not in ours().key_for(iri)
    keys = {ours().term(key).iri for key in bundled() if key[0] not in "@$"}
    assert {iri for iri in keys if "croissant-tasks/" in iri and iri[-1] != "/"} <= (
        vocabulary.properties() | vocabulary.classes()
    )


@pytest.mark.parametrize(
    "path", sorted((ROOT / "docs/examples").glob("*.jsonld")), ids=lambda p: p.stem
)
def test_the_vocabulary_fits_other_kinds_of_task(path):
    report = ct.check_cards(path, ignore=["dangling-reference"])
    assert report.findings == ()
    assert report.lacks == {str(path): ()}


def test_a_card_of_look_alike_objects_is_refused_before_it_hangs():
    twin = {"hasPart": [{"name": "same"} for _ in range(14)]}
    with pytest.raises(ct.CardError, match="look alike"):
        _ = ct.Card.from_dict({"@type": "Task", "hasPart": [twin, twin]}).hash


def test_a_card_with_too_many_links_among_look_alikes_is_refused():
    twins = [{"hasPart": {"name": "same"}} for _ in range(2_001)]
    with pytest.raises(ct.CardError, match="look alike"):
        _ = ct.Card.from_dict({"@id": LAB + "t", "@type": "Task", "hasPart": twins}).hash


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(ct.CroissantTasksError, match='Did you mean "wine-qda"'):
        ct.load_card("wine-qdaa")


def test_formatting_is_stable_and_keeps_meaning(tmp_path):
    path = shutil.copy(ROOT / "catalog/wine/wine-qda.jsonld", tmp_path)
    before = ct.load_card(path)
    write(before.path, json.dumps(dict(reversed(before.to_dict().items()))))
    calls = [{"check": True}, {}, {}, {"inline": True}, {"inline": True}]
    assert [len(ct.format_cards(path, **call).changed) for call in calls] == [1, 1, 0, 1, 0]
    assert ct.load_card(path).hash == before.hash


def test_formatting_refuses_to_lose_a_repeated_key(tmp_path):
    path = write(tmp_path / "c.jsonld", '{"name": "a", "name": "b"}')
    assert "twice" in ct.format_cards(path).errors[0]
    assert '"a"' in path.read_text()
