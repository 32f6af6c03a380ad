"""Held-out labels and hidden references stay out of everything that a catalog publishes."""

import asyncio
import json
import shutil
import sys

import pytest
from outside import in_ci
from projects import LAB, PREDICT, cli, edit, write

import croissant_tasks as ct

LABEL = "walrus"
RECORDS = [{"items/id": "a", "items/size": LABEL}]
# It agrees with 3 of 4, and its digits are found nowhere else.
REFERENCE = {
    "value": 75.4321,
    "unit": "percent",
    "tolerance": "absolute",
    "margin": 1,
    "source": "T",
}
DIGITS = "75.4321"


def published(catalog, tmp_path):
    """All the text of the site, the release and the SPARQL endpoint."""
    ct.write_site(tmp_path / "out/site", catalog=catalog.folder, bundled=False)
    catalog.export(tmp_path / "out/release", to=["nquads"])
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    rows = catalog.query("SELECT ?o { ?s ?p ?o }").rows
    return "".join(path.read_text() for path in files) + str(rows)


def inline(project, name="inline", key="data", context=None, **record_set):
    data = json.loads(project.dataset.read_text())
    data["recordSet"][0] |= {key: RECORDS, **record_set}
    if key == "data" and not context:
        del data["distribution"]
        fields = [{"@type": "cr:Field", "@id": name, "dataType": "sc:Text"} for name in RECORDS[0]]
        data["recordSet"][0]["field"] = fields
    else:
        data["recordSet"][0][key] = [{f"items/{n}": LABEL for n in ("id", "x", "size", "split")}]
    data["@context"] |= context or {}
    return write(project.folder / f"{name}.json", data | {"name": name})


def test_inline_records_are_never_published_but_splits_are(catalog, project, tmp_path):
    cards = [
        inline(project),
        inline(project, "examples", "examples"),
        inline(project, "prefixed", "cr:data"),
        inline(project, "alias", "rows", {"rows": {"@id": "cr:data", "@type": "@json"}}),
        inline(project, "dropped", "data", {"data": None}),
        inline(
            project, "splits", dataType="cr:Split", data=[dict.fromkeys(RECORDS[0], "holdout-2")]
        ),
    ]
    catalog.add(cards)
    assert {path.stem for path in cards} <= {found.name for found in catalog.list("dataset")}
    text = published(catalog, tmp_path)
    assert (LABEL in text, "holdout-2" in text, "are left out" in text) == (False, True, True)


def test_a_held_out_task_on_inline_records_still_runs_from_its_catalog(catalog, project, tmp_path):
    rows = [{"items/id": "a", "items/size": LABEL}, {"items/id": "b", "items/size": "small"}]
    inline(project, data=rows)
    project.program(PREDICT.replace("row['x']", "0"))
    scope = {"dataset": "inline.json", "recordSet": "items", "heldOut": True}
    catalog.add(project.frozen(dataScope=scope))
    assert ct.reproduce("claim", project.out, catalog=catalog).score.value == 0.5
    assert LABEL not in published(catalog, tmp_path)
    assert catalog.list("contract", search=LAB)[0].datasets.popitem()[1] == "inline"
    (note,) = (
        n for n in ct.embed(project.path, project.folder / "inline.json").notes if "labels" in n
    )
    assert "whoever gets the file" in note


def test_an_id_conflict_quotes_no_record(catalog, project):
    path = edit(inline(project), lambda data: data.update({"@id": LAB + "inline"}))
    catalog.add(path)
    write(path, path.read_text().replace(LABEL, "seal"))
    with pytest.raises(ct.InputError, match="inline records differ") as refused:
        catalog.add(path)
    assert LABEL not in str(refused.value)


@in_ci
@pytest.mark.parametrize("by_variable", [False, True])
def test_hiding_and_revealing_reach_the_catalog(
    catalog, project, tmp_path, monkeypatch, by_variable
):
    ct.reproduce(project.frozen(referenceScore=REFERENCE), project.out, catalog=catalog)
    assert DIGITS in published(catalog, tmp_path)
    named = [] if by_variable else ["--catalog", catalog.folder]
    monkeypatch.setenv("CT_CATALOG", str(catalog.folder) if by_variable else "")
    said = cli("freeze", project.path, "--hide-reference", *named).stderr
    assert "no longer states the reference" in said
    assert f"ct catalog remove {ct.load_run(project.out).id} " in said
    assert DIGITS not in published(catalog, tmp_path)
    assert catalog.standing("claim").status == "replayed"
    assert "shows it" in cli("freeze", project.path, "--reveal", *named).stderr
    assert DIGITS in published(catalog, tmp_path)
    assert catalog.standing("claim").status == "reproduced"


def test_without_a_catalog_both_say_that_none_changed_and_can_be_repeated(catalog, project):
    catalog.add(project.frozen())
    for option, before, after in (("hide_reference", 1, 0), ("reveal", 0, 1)):
        assert "No catalog was named" in ct.freeze(project.path, **{option: True}).notes[-1]
        assert len(catalog.scores(LAB + "sizes")) == before
        ct.freeze(project.path, **{option: True}, catalog=catalog)
        assert len(catalog.scores(LAB + "sizes")) == after


def test_copies_made_before_hiding_do_not_show_the_reference(catalog, project, tmp_path, caplog):
    project.frozen(referenceScore=REFERENCE)
    run, old = ct.run(project.path, project.out), shutil.copy(project.path, tmp_path / "old.jsonld")
    hosts = [write(tmp_path / "page.html", "<body>"), tmp_path / "README.md", project.dataset]
    for host in hosts:
        ct.embed(project.path, host)
    catalog.add([project.solution("theirs", PREDICT, reproduces="claim.jsonld"), project.dataset])
    ct.freeze(project.path, hide_reference=True, catalog=catalog)
    assert DIGITS not in published(catalog, tmp_path)
    for host in hosts:
        assert DIGITS in host.read_text()
        ct.embed(old, host, catalog=catalog)
        assert DIGITS not in host.read_text()
    ct.submit(run, contract=project.path)
    assert "is hidden now" in caplog.text


def test_hiding_reaches_a_catalog_that_has_only_an_embedded_copy(catalog, project):
    ct.embed(project.frozen(), project.dataset)
    catalog.add(project.dataset)
    assert len(catalog.scores(LAB + "sizes")) == 1
    ct.freeze(project.path, hide_reference=True, catalog=catalog)
    assert catalog.scores(LAB + "sizes") == ()


def test_hiding_again_keeps_the_salt_that_the_catalogs_runs_depend_on(catalog, project):
    catalog.add(project.frozen())
    first = ct.freeze("claim", project.folder / "a.jsonld", hide_reference=True, catalog=catalog)
    again = ct.freeze(project.path, hide_reference=True, catalog=catalog)
    assert again.hidden.contracts[0].reference == first.hidden.contracts[0].reference


def test_revealing_reaches_a_catalog_that_has_only_the_hidden_version(catalog, project):
    public = ct.freeze(project.path, hide_reference=True).hidden.path
    solution = project.solution("theirs", PREDICT, reproduces=LAB + "claim-hidden")
    ct.reproduce(public, project.out, solution=solution, catalog=catalog)
    ct.freeze(project.path, reveal=True, catalog=catalog)
    assert catalog.standing("claim").status == "reproduced"


def test_no_mcp_tool_quotes_a_hidden_reference(catalog, project, tmp_path):
    from mcp import Client, StdioServerParameters

    project.run(referenceScore=REFERENCE)
    catalog.add(project.path)
    ct.freeze(project.path, hide_reference=True, catalog=catalog)
    one_line = json.dumps(json.loads(project.path.read_text()) | {"evaluater": 1})
    calls = [
        ("verify", {"run": str(project.out)}, "verified"),
        ("show", {"card": str(project.out / "contract.jsonld")}, "hidden"),
        ("check", {"paths": [str(write(tmp_path / "line.jsonld", one_line))]}, "evaluater"),
    ]

    async def use():
        server = StdioServerParameters(
            command=sys.executable,
            args=["-m", "croissant_tasks", "mcp", "--catalog", str(catalog.folder)],
            env={"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": ":".join(sys.path)},
        )
        async with Client(server) as client:
            return [await client.call_tool(name, arguments) for name, arguments, _ in calls]

    for result, (*_, word) in zip(asyncio.run(use()), calls, strict=True):
        text = str(result.structured_content)
        assert (word in text, DIGITS in text) == (True, False)
