"""One mistake gives one finding, on its line, in the author's words."""

import json

import pytest
from outside import SHARED, needs_shared, shared_table
from projects import LAB, evaluation, write

import croissant_tasks as ct

UPSTREAM = json.dumps(evaluation(), indent=2)

# What is replaced, by what; then the finding's severity and code, and part of its message.
IN_UPSTREAMS_STYLE = [
    ("0.64\n", "0.64,\n", "error json-syntax", "comma"),
    ('"Spam",', '"Spam"', "error json-syntax", "comma is missing"),
    ('"Spam",', "'Spam',", "error json-syntax", "double quotes"),
    ('"Spam",', "\u201cSpam\u201d,", "error json-syntax", "straight"),
    ('"Spam",', '"Spam", /* x */', "error json-syntax", "comment"),
    ('"Spam",', '"Spam,', "error json-syntax", "closing quote"),
    ('"Spam",', '"a "big" one",', "error json-syntax", "quote inside"),
    ('"Spam",', '"C:\\data",', "error json-syntax", "backslash"),
    ('"sc:name": "Spam"', 'name: "Spam"', "error json-syntax", "key must be in double quotes"),
    ("0.64", "-Infinity", "error json-syntax", "Infinity"),
    ("0.64", "None", "error json-syntax", "null"),
    ("0.64", "0,64", "error json-syntax", "decimal comma"),
    ("0.64", "64%", "error json-syntax", "not a JSON number"),
    ("0.64", "1e999", "error json-syntax", "too large"),
    ("0.64", '0.64, "cr:value": 0.7', "error duplicate-key", "cr:value"),
    ('"cr:input"', '"cr:inputs"', "error unknown-term", '"cr:input"'),
    ('"cr:input"', '"input"', "error unknown-term", '"cr:input"'),
    ('"cr:input"', '"sc:input"', "error unknown-term", '"cr:input"'),
    ('"cr:input"', '"cr:input "', "error unknown-term", '"cr:input"'),
    ('"cr:input"', '"croissant:input"', "error undeclared-prefix", '"cr:input"'),
    ('"cr:input"', '"https://mlcommons.org/croissant/input"', "error wrong-namespace", "http://"),
    ('"sc:isBasedOn"', '"cr:isBasedOn"', "error unknown-term", '"sc:isBasedOn"'),
    (
        '"cr:evaluatedSolution"',
        '"cr:evaluated_solution"',
        "error unknown-term",
        "cr:evaluatedSolution",
    ),
    ('"cr:expectedMetric"', '"cr:metric"', "error unknown-term", "cr:expectedMetric"),
    ('"sc:dateCreated"', '"sc:dateCraeted"', "warning unknown-term", "sc:dateCreated"),
    ('"sc:dateCreated"', '"cr:weather"', "warning undefined-term", "cr:weather"),
    ('"sc:dateCreated"', '"weather"', "error unknown-term", "lost"),
    ('"sc:dateCreated"', '"cr:testCommand"', "warning misplaced-term", "Test"),
    ('"cr:TaskSolution"', '"TaskSolution"', "error unknown-term", '"cr:TaskSolution"'),
    ('"cr:TaskSolution"', '"sc:TaskSolution"', "error unknown-term", '"cr:TaskSolution"'),
    ('"cr:TaskSolution"', '"cr:Solution"', "error unknown-term", '"cr:TaskSolution"'),
    (
        '"sc:SoftwareApplication"',
        '"sc:SoftwareAplication"',
        "error unknown-term",
        "sc:SoftwareApplication",
    ),
    ('"@type": "cr:TaskSolution"', '"@Type": "cr:TaskSolution"', "error unknown-term", "@type"),
    ('"@graph"', '"graph"', "error unknown-term", "@graph"),
    ('"@context"', '"context"', "error missing-context", "@context"),
    (
        "http://mlcommons.org/croissant/",
        "https://mlcommons.org/croissant/1.0/",
        "error wrong-namespace",
        '"http://mlcommons.org/croissant/"',
    ),
    (
        "http://mlcommons.org/croissant/",
        "http://mlcommons.org/croisant/",
        "error wrong-namespace",
        '"http://mlcommons.org/croissant/"',
    ),
    (
        "https://schema.org/",
        "https://www.schema.org",
        "error wrong-namespace",
        '"https://schema.org/"',
    ),
    ("https://schema.org/", "http://schema.org/", "warning http-schema-org", "https://schema.org/"),
    (f'"{LAB}mail"', f'"{LAB}our mail"', "error bad-iri", "space"),
    (f'"{LAB}mail"', '""', "error bad-iri", "empty"),
    (f'"{LAB}mail"', "12", "error bad-json-ld", "text"),
    (f'"{LAB}mail"', '"https://example.org/mail"', "warning placeholder-id", "example.org"),
    (f'"{LAB}mail"', '"urn:uuid:mail"', "warning malformed-uuid", "urn:uuid:mail"),
    (f'"{LAB}guesses"', f'"{LAB}mail"', "error duplicate-id", LAB + "mail"),
    ("0.64", "640", "warning out-of-range", "640"),
    ("0.64", "-0.2", "warning out-of-range", "below 0"),
    ("0.64", "64", "warning percent-or-fraction", "percent"),
    ("0.64", '64, "sc:unitText": "fraction"', "warning percent-or-fraction", "percent"),
    ("0.64", '"64 %"', "warning value-not-number", "64 %"),
    ("0.64", '"0.64 ± 0.01"', "warning value-not-number", "not a number"),
    ("0.64", '""', "warning empty-value", "empty"),
    ("0.64", "true", "error bad-value", "number"),
    ("0.64", "null", "error missing-property", "cr:value"),
    ("0.64", "[0.6, 0.7]", "warning too-many-values", "several"),
    ('"cr:metric": "Recall"', '"cr:metric": "recall"', "warning metric-spelling", "Recall"),
    ('"cr:metric": "Recall"', '"cr:metric": "Recal"', "warning metric-spelling", "Recall"),
    ('"2026-02-01"', '"2026-02-30"', "warning bad-date", "2026-02-30"),
    ('"2026-02-01"', '"1 Feb 2026"', "warning bad-date", "1 Feb 2026"),
    ('"Spam"', '"TODO"', "warning placeholder", "TODO"),
    (
        '"sc:name": "Bayes"',
        f'"cr:subTask": {{"@id": "{LAB}bayes"}}',
        "error cycle",
        "part of itself",
    ),
    ('"sc:name": "Guesses"', '"sc:contentUrl": "gone.csv"', "warning missing-file", "gone.csv"),
]
IN_OUR_STYLE = [
    ('"budget"', '"budgt"', "error unknown-term", '"budget"'),
    ('"referenceScore"', '"reference"', "error unknown-term", '"referenceScore"'),
    ('"stages"', '"stage"', "error unknown-term", '"stages"'),
    ('"wallTime"', '"wall_time"', "error unknown-term", '"wallTime"'),
    ('"license": "MIT"', '"tolerance": "rounding"', "error misplaced-term", "ReferenceScore"),
    ('"PT1M"', '"1 minute"', "error bad-value", "PT5M"),
    ('"500 MB"', "500", "error bad-value", "unit"),
    ('"cpus": 1', '"cpus": "1"', "error bad-value", "whole number"),
    ('"rounding"', '"round"', "error bad-value", "rounding"),
    ('"value": 75', '"value": [75, 76]', "error too-many-values", '"values"'),
    ('"value": 75', '"value": "75%"', "error bad-value", "unit"),
    ('"value": 75', '"value": 0.75', "warning percent-or-fraction", "fraction"),
    ('"percent"', '"kcal/mol"', "error unit-mismatch", "kcal/mol"),
    ('"accuracy"', '"acuracy"', "warning unknown-metric", '"accuracy"'),
    ("false", "true", "error wrong-direction", "higher is better"),
    ('"needs": "model"', '"needs": "modl"', "error unmet-need", '"model"'),
    ('"needs": "model"', '"needs": "predictions.csv"', "error cycle", "order"),
    ('"delivers": "predictions.csv"', '"delivers": "../p.csv"', "error bad-path", "../p.csv"),
    ('"name": "predict"', '"name": "train"', "error duplicate-stage", "train"),
    (f'"{LAB}sizes"', '"gone.jsonld"', "error missing-file", "gone.jsonld"),
    (f'"{LAB}sizes"', '"https://elsewhere.example/x"', "warning dangling-reference", "elsewhere"),
    ("croissant-tasks/v1", "croissant-tasks/v1/", "error unknown-context", "Did you mean"),
    ("w3id.org/croissant-tasks/v1", "other.example/context", "error unknown-context", "paste"),
]


def only_finding(path, text, old, new):
    assert text.count(old) == 1
    (found,) = ct.check_cards(write(path, text.replace(old, new))).findings
    assert found.line == text[: text.index(old)].count("\n") + 1
    return found


def test_the_clean_cards_have_no_finding(tmp_path, project):
    assert ct.check_cards([write(tmp_path / "c.jsonld", UPSTREAM), project.path]).findings == ()


@pytest.mark.parametrize(("old", "new", "kind", "words"), IN_UPSTREAMS_STYLE)
def test_a_mistake_in_upstreams_style(tmp_path, old, new, kind, words):
    found = only_finding(tmp_path / "c.jsonld", UPSTREAM, old, new)
    assert f"{found.severity} {found.code}" == kind
    assert words in found.message


@pytest.mark.parametrize(("old", "new", "kind", "words"), IN_OUR_STYLE)
def test_a_mistake_in_our_style(project, old, new, kind, words):
    stages = [
        {"name": "train", "delivers": "model"},
        {"name": "predict", "needs": "model", "delivers": "predictions.csv"},
    ]
    path = project.contract(stages=stages, evaluator=project.evaluator)
    found = only_finding(path, path.read_text(), old, new)
    assert f"{found.severity} {found.code}" == kind
    assert words in found.message


@pytest.mark.parametrize("row", shared_table("mistakes/index.tsv"), ids=lambda row: row["file"])
def test_the_outside_mistakes(row):
    (found,) = ct.check_cards(SHARED / "mistakes" / row["file"]).findings
    assert (found.line, found.severity) == (int(row["line"]), row["severity"])
    assert row["must_contain"].lower() in found.message.lower()


@needs_shared
def test_the_outside_clean_card():
    assert ct.check_cards(SHARED / "mistakes/clean.jsonld").findings == ()


@pytest.mark.parametrize("row", shared_table("cards/index.tsv"), ids=lambda row: row["path"][-40:])
def test_upstreams_cards_get_their_expected_answer(row):
    assert ct.check_cards(SHARED / "cards" / row["path"]).conforms == (row["expected"] == "valid")


@needs_shared
def test_each_kind_of_real_defect_is_a_warning():
    found = {
        (f.code, f.path)
        for f in ct.check_cards(SHARED / "cards").findings
        if f.severity == "warning"
    }
    renamed = {"expected-metric-not-reported": "metric-not-reported"}
    # These two are reported on the cards that depart from the first, or from the usual spelling.
    relative = {
        "same-id-different-results": "id-conflict",
        "metric-spelt-two-ways": "metric-spelling",
    }
    for row in shared_table("cards/defects.tsv"):
        if row["kind"] in relative:
            assert relative[row["kind"]] in {code for code, _ in found}
        else:
            assert (
                renamed.get(row["kind"], row["kind"]),
                str(SHARED / "cards" / row["path"]),
            ) in found


@pytest.mark.parametrize(("old", "new"), [case[:2] for case in IN_UPSTREAMS_STYLE])
def test_a_fix_restores_the_card_or_leaves_it_alone(tmp_path, old, new):
    def saved(text):
        return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()

    path = tmp_path / "c.jsonld"
    path.write_bytes(saved(UPSTREAM.replace(old, new)))
    fixable = any(found.edit for found in ct.check_cards(path).findings)
    assert ct.check_cards(path, fix=True).fixed == fixable
    if fixable and "None" not in new and "mlcommons.org/croissant/input" not in new:
        assert path.read_bytes() == saved(UPSTREAM)
    elif not fixable:
        assert path.read_bytes() == saved(UPSTREAM.replace(old, new))


def test_many_fixes_are_made_in_one_go(tmp_path):
    broken = (
        UPSTREAM.replace('"cr:metric"', '"metric"')
        .replace("0.64", "0.64,")
        .replace("@type", "type")
    )
    path = write(tmp_path / "c.jsonld", broken)
    assert ct.check_cards(path, fix=True).findings == ()
    assert path.read_text() == UPSTREAM


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ('"size"', '"Size"', "unknown-field", '"size"'),
        ('"items"', '"item"', "unknown-field", '"items"'),
        ('"unit": "fraction"', '"predictionField": "pred"', "unknown-field", '"prediction"'),
        ('"name": "prediction"', '"name": "id"', "bad-value", "already a field"),
        ('"name": "sizes"', '"url": "htps://lab.example/"', "bad-iri", "https://"),
        (
            '"name": "sizes"',
            '"evaluation": {"@type": "EvaluationSpec", "expectedMetric": "f1, mcc"}',
            "bad-value",
            "list",
        ),
        (
            '"name": "sizes"',
            '"input": {"@type": "InputSpec", "schema": {"@type": "RecordSet", "field": '
            '{"@type": "Field", "name": "x", "dataType": "int"}}}',
            "unknown-term",
            '"Integer"',
        ),
    ],
)
def test_a_name_that_the_data_or_schema_lacks(project, old, new, code, words):
    found = only_finding(project.problem, project.problem.read_text(), old, new)
    assert (found.code, words in found.message) == (code, True)


@pytest.mark.parametrize(
    ("command", "words"),
    [("python predikt.py", "is not in"), ("python predict.py > p.csv", "No shell")],
)
def test_a_command_that_would_not_work(project, command, words):
    path = project.contract(
        implementation={"@type": "SoftwareSourceCode", "codeRepository": "code", "command": command}
    )
    (found,) = ct.check_cards(path).findings
    assert words in found.message
