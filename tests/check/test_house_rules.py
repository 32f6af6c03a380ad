"""Whatever is in a --shapes file is applied as pyshacl applies it, or is named."""

import json
import random
import select
import socket
from collections import Counter

import pyshacl
import pytest
import rdflib
from projects import LAB, Project, cli, evaluation, write
from rdflib.namespace import SH

import croissant_tasks as ct

HEAD = """@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix sc: <https://schema.org/> .
@prefix cr: <http://mlcommons.org/croissant/> . @prefix ex: <https://hub.example/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix dash: <http://datashapes.org/dash#> .
"""
TASKS = "ex:S a sh:NodeShape ; sh:targetClass cr:TaskProblem"
LICENCE = "sh:property [ sh:path sc:license ; sh:minCount 1 ]"
NAMED = "$this <https://schema.org/name> ?value"
PROBLEMS = "SELECT ?this { ?this a <http://mlcommons.org/croissant/TaskProblem> }"
LONGER = """ex:Longer a sh:ConstraintComponent ; sh:parameter [ sh:path ex:over ] ;
  sh:validator [ sh:ask "ASK { FILTER (STRLEN($value) > $over) }" ;
                 sh:message "{$value} is not over {$over} letters." ] ."""
LENGTH = """ex:length a sh:SPARQLFunction ; sh:parameter [ sh:path ex:text ] ;
  sh:select "SELECT (STRLEN($text) AS ?n) {}" ."""


def on(path, rule):
    return f"{TASKS} ; sh:property [ sh:path {path} ; {rule} ] ."


def sparql(query, more=""):
    return f'{TASKS} ; sh:sparql [ sh:select """{query}""" ; {more} ] .'


@pytest.fixture
def check(tmp_path):
    def check(*rules, engine="auto"):
        files = [write(tmp_path / f"house{n}.ttl", HEAD + text) for n, text in enumerate(rules)]
        card = write(tmp_path / "card.jsonld", evaluation())
        return ct.check_cards(card, shapes=files, engine=engine)

    return check


def by_pyshacl(rule):
    data = rdflib.Graph().parse(data=json.dumps(evaluation()), format="json-ld")
    shapes = rdflib.Graph().parse(data=HEAD + rule, format="turtle")
    report = pyshacl.validate(data, shacl_graph=shapes, advanced=True)[1]
    words = {SH.Warning: "warning", SH.Info: "info"}
    return Counter(words.get(each, "error") for each in report.objects(None, SH.resultSeverity))


APPLIED = [
    (1, f"<#Shape> sh:targetClass cr:TaskProblem ; {LICENCE} ."),
    (1, f"ex:S sh:targetNode <{LAB}spam> ; {LICENCE} ."),
    (1, f"ex:S sh:targetNode ex:absent ; {LICENCE} ."),
    (1, 'ex:S sh:targetNode "text" ; sh:nodeKind sh:IRI .'),
    (4, f"ex:S sh:targetSubjectsOf sc:name ; {LICENCE} ."),
    (1, f"ex:S sh:targetObjectsOf cr:input ; {LICENCE} ."),
    (1, f"cr:TaskProblem a rdfs:Class, sh:NodeShape ; {LICENCE} ."),
    (1, f"cr:TaskProblem a owl:Class ; {LICENCE} ."),
    (1, f'ex:S sh:target [ a sh:SPARQLTarget ; sh:select "{PROBLEMS}" ] ; {LICENCE} .'),
    (
        1,
        f"""ex:Named a sh:SPARQLTargetType ; rdfs:subClassOf sh:Target ;
          sh:parameter [ sh:path ex:called ] ;
          sh:select "SELECT ?this {{ ?this <https://schema.org/name> $called }}" .
        ex:S sh:target [ a ex:Named ; ex:called "Bayes" ] ; {LICENCE} .""",
    ),
    (0, f"{TASKS} ; sh:deactivated true ; {LICENCE} ."),
    (1, f"{TASKS} ; sh:deactivated false ; {LICENCE} ."),
    (1, on("sc:license", "sh:minCount 1 ; sh:severity sh:Warning")),
    (1, on("sc:license", "sh:minCount 1 ; sh:severity sh:Info")),
    (1, on("sc:license", "sh:minCount 1 ; sh:severity ex:Fatal")),
    (1, on("sc:license", 'sh:minCount 1 ; sh:order 1 ; rdfs:label "L" ; dash:editor ex:E')),
    (2, on("sc:name", 'sh:minLength 9 ; sh:pattern "^H"')),
    (1, on("sc:name", 'sh:languageIn ("en") ; sh:uniqueLang true')),
    (1, on("sc:name", 'sh:hasValue "Ham"')),
    (1, on("sc:name", "sh:equals sc:alternateName")),
    (1, on("sc:name", "sh:disjoint sc:name")),
    (1, on("sc:name", "sh:lessThan sc:name")),
    (1, on("sc:name", "sh:xone ([ sh:minLength 1 ] [ sh:maxLength 9 ])")),
    (1, on("sc:name", "sh:and ([ sh:minLength 1 ] [ sh:maxLength 2 ])")),
    (1, on("cr:input", "sh:qualifiedValueShape [ sh:class sc:Dataset ] ; sh:qualifiedMaxCount 0")),
    (1, on("[ sh:oneOrMorePath cr:input ]", "sh:maxCount 0")),
    (1, on("([ sh:inversePath sc:isBasedOn ] sc:name)", "sh:maxLength 2")),
    (3, f"{TASKS} ; sh:closed true ; sh:ignoredProperties (<{rdflib.RDF.type}> cr:input) ."),
    (0, "ex:S sh:targetObjectsOf cr:value ; sh:maxInclusive 0.91e0 ."),
    (1, sparql(f"SELECT $this ?value {{ {NAMED} }}")),
    (1, sparql(f"SELECT * {{ {NAMED} }}")),
    (0, sparql(f"SELECT $this {{ {NAMED} }}", "sh:deactivated true")),
    (1, sparql(f"SELECT $this {{ {NAMED} FILTER (?value != 'SERVICE') }} # from")),
    (1, on("sc:name", 'sh:sparql [ sh:select "SELECT $this ?value { $this $PATH ?value }" ]')),
    (
        1,
        sparql(
            "SELECT $this { $this s:name ?n FILTER (x:string(?n) = 'Spam') }",
            'sh:prefixes [ sh:declare [ sh:prefix "s" ; sh:namespace "https://schema.org/" ], '
            '[ sh:prefix "x" ; sh:namespace "http://www.w3.org/2001/XMLSchema#" ] ]',
        ),
    ),
    (1, LONGER + on("sc:name", "ex:over 4")),
    (0, LONGER + on("sc:name", "ex:over 3")),
    (
        1,
        LENGTH
        + sparql(f"SELECT $this {{ {NAMED} FILTER (<https://hub.example/length>(?value) = 4) }}"),
    ),
    (1, f"{TASKS} ; sh:expression [ sh:path sc:name ] ."),
    (
        0,
        f"""{TASKS} ; {LICENCE} ; sh:rule [ a sh:TripleRule ;
          sh:subject sh:this ; sh:predicate sc:license ; sh:object "MIT" ] .""",
    ),
    (
        1,
        f"""{TASKS} ; sh:rule [ a sh:SPARQLRule ;
          sh:construct "CONSTRUCT {{ [] a <https://hub.example/New> }} {{ {NAMED} }}" ] .
        ex:T sh:targetClass ex:New ; {LICENCE} .""",
    ),
]


@pytest.mark.parametrize(("count", "rule"), APPLIED)
def test_a_rule_gives_what_pyshacl_gives(check, caplog, count, rule):
    expected = by_pyshacl(rule)
    assert expected.total() == count
    for engine in ("auto", "pyshacl"):
        assert Counter(f.severity for f in check(rule, engine=engine).findings) == expected
    assert not caplog.records


def test_the_compiled_engine_agrees_with_pyshacl_on_random_rules(check):
    paths = "sc:name|cr:value|cr:input|(cr:input sc:name)|[ sh:zeroOrMorePath cr:input ]".split("|")
    rules = (
        "sh:minCount 1|sh:maxCount 0|sh:class sc:Dataset|sh:datatype xsd:string|sh:nodeKind sh:IRI|"
        "sh:pattern '^s' ; sh:flags 'i'|sh:minExclusive 0.64|sh:maxInclusive 0.64e0|"
        "sh:minInclusive 0.91e0|sh:maxExclusive 1|sh:hasValue ex:a|sh:not [ sh:class sc:Dataset ]"
    ).split("|")
    chance = random.Random(0)
    shapes = "".join(
        f"ex:S{n} sh:targetSubjectsOf sc:name, cr:value ; sh:path {chance.choice(paths)} ; "
        f"{' ; '.join(chance.sample(rules, 2))} .\n"
        for n in range(60)
    )
    fast = check(shapes)
    assert fast == check(shapes, engine="pyshacl")
    assert len(fast.findings) > 100


@pytest.mark.parametrize(
    "rule",
    [
        f'ex:S sh:target [ sh:select "{PROBLEMS}" ] ; sh:class sc:Book .',
        "cr:TaskProblem a rdfs:Class ; sh:class sc:Book .",
        sparql("PREFIX s: <http://schema.org/> SELECT $this { $this s:name ?n }"),
        sparql(
            "SELECT $this { $this s:name ?n }",
            'sh:prefixes [ sh:declare [ sh:prefix "s" ; sh:namespace "http://schema.org/" ] ]',
        ),
        f"{TASKS} ; sh:property [ sh:path sc:name ; sh:maxLength 2 ; sh:message 'x'@fr ] .",
        f"""{TASKS} ; sh:rule [ a sh:TripleRule ; sh:condition [ sh:class cr:TaskProblem ] ;
          sh:subject sh:this ; sh:predicate sc:name ; sh:object "Ham" ] ;
          sh:property [ sh:path sc:name ; sh:maxCount 1 ] .""",
    ],
)
def test_a_rule_is_applied_where_shacl_only_implies_a_shape_or_a_namespace(check, rule):
    assert len(check(rule).errors) == 1


@pytest.mark.parametrize(
    ("rule", "messages"),
    [
        (
            sparql(
                f"SELECT $this ?value (STRLEN(?value) AS ?n) {{ {NAMED} }}",
                'sh:message "{?value} has {?n} letters."@en, "Trop court."@fr',
            ),
            ["Spam has 4 letters."],
        ),
        (
            f"""{TASKS} ; sh:sparql [ sh:message "One." ; sh:select "SELECT $this {{}}" ],
                                    [ sh:message "Two." ; sh:select "SELECT $this {{ }}" ] .""",
            ["One.", "Two."],
        ),
        (
            """ex:S sh:targetClass cr:OutputSpec ;
              sh:sparql [ sh:message "{$this} is bare." ; sh:select "SELECT $this {}" ] .""",
            ["This OutputSpec is bare."],
        ),
        (
            LONGER + "ex:S sh:targetSubjectsOf sc:name ; sh:path sc:name ; ex:over 5 .",
            [f"{name} is not over 5 letters." for name in ("Bayes", "Mail", "Spam")],
        ),
        (
            """ex:C a sh:ConstraintComponent ; sh:parameter [ sh:path ex:never ] ;
              sh:message "Never." ; sh:validator [ sh:ask "ASK { FILTER (1 = 2) }" ] ."""
            + on("sc:name", "ex:never true"),
            ["Never."],
        ),
    ],
)
def test_the_authors_message_is_shown(check, rule, messages):
    assert sorted(found.message for found in check(rule).findings) == messages


def test_a_query_that_selects_a_path_points_at_that_key(check):
    rule = sparql(f"SELECT $this ?value (<https://schema.org/name> AS ?path) {{ {NAMED} }}")
    assert '"sc:name": "Spam"' in check(rule).findings[0].excerpt


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (on("sc:license", "sh:mincount 1"), 'ttl:5: sh:mincount .* Did you mean "sh:minCount"'),
        (f"ex:S sh:targetClas cr:TaskProblem ; {LICENCE} .", "sh:targetClas is not"),
        (on("sc:name", "sh:severity sh:Warn"), "sh:Warn is not"),
        (on("sc:name", "sh:singleLine true"), "sh:singleLine is not"),
        (on("sc:name", "dash:singleLine true"), "dash:singleLine checks nothing"),
        (on("sc:name", "<https://www.w3.org/ns/shacl#minCount> 2"), "not in SHACL's namespace"),
        (f"ex:S a sh:NodeShape ; {LICENCE} .", "no shape has a target"),
        (f'ex:S sh:targetClass "cr:TaskProblem" ; {LICENCE} .', "sh:targetClass takes a URI"),
        (f'{TASKS} ; sh:deactivated "false" ; {LICENCE} .', "sh:deactivated takes true or false"),
        (f"{TASKS} ; sh:node ex:Missing .", "Missing>, which is not defined"),
        (f"{TASKS} ; sh:or (ex:Missing [ sh:class sc:Book ]) .", "Missing>, which is not defined"),
        (f"{TASKS} ; sh:minCount 1 .", "without sh:path"),
        (f"{TASKS} ; sh:property [ sh:minCount 1 ] .", "needs sh:path"),
        (f'{TASKS} ; sh:select "{PROBLEMS}" .', "sh:select does nothing directly"),
        (f"{TASKS} ; sh:filterShape [ sh:class sc:Book ] .", "sh:filterShape is not supported"),
        (f"<> sh:entailment ex:RDFS . {TASKS} .", "sh:entailment is not supported"),
        (on("sc:name", 'sh:minCount "2"'), "sh:minCount takes a whole number"),
        (on("sc:name", 'sh:in "Ham"'), "sh:in takes a list"),
        (on('"name"', "sh:maxCount 0"), "sh:path takes a property"),
        (on("sc:name", "sh:qualifiedMinCount 2"), "without sh:qualifiedValueShape"),
        (on("sc:name", "sh:severity sh:Info, sh:Violation"), "more than one sh:severity"),
        (on("sc:name", 'sh:pattern "("'), "the shapes cannot be used"),
        (f'{TASKS} ; sh:js [ sh:jsFunctionName "f" ] .', "sh:js.* is JavaScript"),
        ("ex:S sh:target [ a sh:JSTarget ] ; sh:class sc:Book .", "sh:JSTarget is JavaScript"),
        (LONGER + on("sc:name", "ex:over 1, 9"), "more than one <https://hub.example/over>"),
        (
            LONGER + "ex:Longer sh:parameter [ sh:path ex:unit ] ." + on("sc:name", "ex:over 9"),
            "without <https://hub.example/unit>",
        ),
        (sparql("SELECT $this {"), "not valid SPARQL"),
        (sparql("ASK {}"), "must be SELECT"),
        (sparql("SELECT ?task { ?task ?p ?o }"), r"must select \$this"),
        (sparql("SELECT $this { $this zz:name ?n }"), 'prefix "zz:"'),
        (sparql("SELECT $this { FILTER (<urn:f>($this)) }"), "calls <urn:f>"),
        (sparql("SELECT $this { GRAPH ?g { $this ?p ?o } }"), "uses GRAPH"),
    ],
)
def test_a_rule_that_cannot_be_applied_is_refused_by_name(check, rule, words):
    for engine in ("auto", "pyshacl"):
        with pytest.raises(ct.CroissantTasksError, match=words):
            check(rule, engine=engine)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (f"<> owl:imports <URL> . {TASKS} .", "owl:imports"),
        (sparql("SELECT $this { SERVICE <URL> { ?s ?p ?o } }"), "SERVICE"),
        (sparql("SELECT $this FROM <URL> { ?s ?p ?o }"), "FROM"),
        ('ex:S sh:target [ sh:select "SELECT ?this {service<URL>{?this ?p ?o}}" ] .', "SERVICE"),
        (
            f"""{TASKS} ; sh:rule [ a sh:SPARQLRule ; sh:construct
            "CONSTRUCT {{}} {{ FILTER EXISTS {{ SERVICE <URL> {{ ?s ?p ?o }} }} }}" ] .""",
            "SERVICE",
        ),
        (
            f'ex:f a sh:SPARQLFunction ; sh:ask "ASK {{ SERVICE <URL> {{}} }}" . {TASKS} .',
            "SERVICE",
        ),
    ],
)
def test_a_rule_never_uses_the_network(check, rule, words):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(ct.CroissantTasksError, match=words):
            check(rule.replace("URL", f"http://127.0.0.1:{server.getsockname()[1]}/"))
        assert not select.select([server], [], [], 0)[0]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (f"{TASKS} . ex:Spare {LICENCE} .", '"Spare" checks nothing'),
        (f"ex:S sh:targetClass cr:TaskProblm ; {LICENCE} .", 'croissant/TaskProblem"?'),
        (on("sc:nmae", "sh:maxCount 0"), '"https://schema.org/name"?'),
        (on("sc:name", "ex:over 9"), "over> checks nothing"),
    ],
)
def test_valid_shacl_that_checks_nothing_gets_one_warning(check, caplog, rule, words):
    assert check(rule).conforms
    (warning,) = caplog.messages
    assert words in warning


def test_files_may_use_each_others_shapes(check):
    main = f"<> owl:imports <house1.ttl> . {TASKS} ; sh:node ex:Licensed ."
    assert len(check(main, f"ex:Licensed {LICENCE} .").errors) == 1
    assert check(f"{TASKS} ; {LICENCE} .", "ex:S sh:deactivated true .").conforms


def test_two_files_may_give_one_name_to_different_shapes(check):
    other = "ex:S sh:targetClass cr:TaskSolution ; sh:class cr:TaskSolution ."
    assert len(check(f"{TASKS} ; {LICENCE} .", other).errors) == 1


def test_a_dataset_that_is_given_is_held_to_the_rules(tmp_path):
    rule = "ex:S sh:targetClass sc:Dataset ; sh:path sc:keywords ; sh:minCount 1 ."
    shapes = write(tmp_path / "house.ttl", HEAD + rule)
    report = ct.check_cards(Project(tmp_path / "p").dataset, shapes=[shapes])
    assert [found.code for found in report.errors] == ["S"]


def test_bad_rules_are_refused_even_if_no_card_can_be_read(tmp_path):
    shapes = write(tmp_path / "house.ttl", HEAD + on("sc:name", "sh:mincount 1"))
    assert cli("check", write(tmp_path / "c.jsonld", "{"), "--shapes", shapes).exit_code == 2


def test_a_file_saved_on_windows_is_read(tmp_path):
    shapes, card = tmp_path / "house.ttl", write(tmp_path / "c.jsonld", evaluation())
    text = (HEAD + f"{TASKS} ; {LICENCE} .").replace("\n", "\r\n")
    shapes.write_bytes(text.encode("utf-8-sig"))
    assert len(ct.check_cards(card, shapes=[shapes]).errors) == 1
    shapes.write_bytes(text.encode("utf-16"))
    with pytest.raises(ct.CroissantTasksError, match="not UTF-8"):
        ct.check_cards(card, shapes=[shapes])


@pytest.mark.parametrize("profile", ["core", "frozen"])
def test_our_own_shapes_pass_as_house_rules(tmp_path, profile):
    shapes = write(tmp_path / "ours.ttl", ct.profile_shapes(profile))
    assert ct.check_cards("wine-qda", shapes=[shapes]).conforms
